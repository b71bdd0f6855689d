/* A process's rank in a parallel job, as its launcher put it into the environment.
 *
 * Part of sampler/target/procfs/. */
#pragma once

#include <sys/types.h>

enum {
    NO_RANK = -1
};

/* variables is a list of NAME=VALUE that ends with NULL. */
int rank_in_environment(char **variables);

/* From the environment that exec gave a process, of which nothing else is kept. */
int rank_of_process(pid_t tid);
