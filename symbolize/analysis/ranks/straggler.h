/* The rank that the others wait for. */
#pragma once

#include "symbolize/analysis/ranks/job.h"

/* Something that the straggler ran. */
struct delay {
    uint32_t function;
    uint32_t stack;   /* one on which it ran */
    double waited_us; /* for which another rank was in MPI meanwhile, on average */
};

struct straggler {
    uint32_t row;             /* 0 if there is none, and then the rest means nothing */
    uint64_t typical_work_us; /* the median of the others */
    double waited_us;         /* of all its delays */
    GArray *delays;           /* the longest first */
};

/* The rank with the most work, if that is clearly more than the others', beyond what sampling could
 * explain, and they spent a fair part of the time in MPI while it worked. */
void straggler_init(struct straggler *straggler, const struct job *job);
void straggler_deinit(struct straggler *straggler);

/* The largest difference in work that sampling alone could show between two ranks. */
double work_noise_us(const struct job *job, const struct rank *one, const struct rank *other);
