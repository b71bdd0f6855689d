/* What exec put at the top of the main thread's stack: the arguments and the environment. A core's
 * notes have only the first 80 bytes of the command, and not where that stack begins. */
#pragma once

#include "sampler/core/notes.h"
#include "sampler/target/memory.h"

struct core_arguments {
    uint64_t initial_sp; /* 0 if the core lacks that part of the stack; the lists are then empty */
    char **words, **environment;
};

void core_arguments_read(struct core_arguments *arguments, struct memory memory,
                         const struct core_file *file, const struct core_notes *notes);
void core_arguments_deinit(struct core_arguments *arguments);
