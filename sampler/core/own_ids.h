/* The ids that a dead process's threads had in their own PID namespace, by which its locks and its
 * runtime know them. gcore writes those of the namespace in which it runs, such as the host's. */
#pragma once

#include "sampler/core/notes.h"
#include "sampler/target/memory.h"

/* Sets each thread's own_id, and fills in process->threads. */
void own_ids_find(struct core_notes *notes, struct dead_process *process);
