/* Finds processes by name.
 *
 * Part of sampler/target/procfs/. */
#pragma once

#include <glib.h>
#include <sys/types.h>

struct process_match {
    pid_t pid;
    char *command;
};

/* Every live process whose comm, or the base name of whose executable or argv[0], is name, as an
 * array of struct process_match that owns the texts. No part of this stopframe is ever among them.
 */
GArray *process_search(const char *name);
