/* Makes a core and its binaries into the dead process that the rest of the sampler reads. */
#pragma once

#include "sampler/core/mapped_files.h"
#include "sampler/target/memory.h"

/* The binaries must have been sought. Both arguments must outlive the result, whose
 * table of threads is left empty. */
void core_memory_init(struct dead_process *process, const struct mapped_files *files,
                      const struct core_notes *notes);

/* Accepts one that is all zero. */
void core_memory_deinit(struct dead_process *process);
