/* Sampling at a high rate, to make rare races common. All of it needs a scratch_test. */
#pragma once

#include <unistd.h>

#include "tests/support/observe.h"

#define LOG "sampler.log"
#define HIGH_RATE "-F", "5000", EVERY_TICK
/* Goes before a command. With CAP_SYS_ADMIN, stops would keep out of the calls that need repairs.
 */
#define WITHOUT_KERNEL_STACKS                                                                      \
    "setpriv", geteuid() == 0 ? "--bounding-set=-sys_admin" : "--inh-caps=-all"

/* Starts a recorder on the target, but not on its helpers, that logs to a fresh LOG. option may be
 * NULL. */
struct child *attach_stressing(const struct child *target, const char *option);

/* The same from another core, where a stop lands in a short system call far more often. */
struct child *attach_stressing_remotely(const struct child *target, const char *option);

/* How often a text is in LOG so far. */
unsigned count_in_log(const char *text);

/* Waits until LOG has the text so many times. Fails at once if the target has exited. */
void await_in_log(struct child *target, const char *text, unsigned times);

/* The lines that a program prints, ending with NULL. */
char **output_lines(const char *program);
