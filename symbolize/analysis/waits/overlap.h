/* What a lock's holder was doing during a stretch of time. */
#pragma once

#include "symbolize/profile/profile.h"

struct overlap {
    const struct profile *profile;
    uint32_t *samples; /* their numbers, by thread and then by time */
    uint32_t *starts;  /* by thread, with one more for the end: where its samples start in there */
    uint64_t steps;    /* taken so far */
};

void overlap_init(struct overlap *overlap, const struct profile *profile);
void overlap_deinit(struct overlap *overlap);

/* The holder is 0 where none is known, and the sample NULL where it has none. */
typedef void overlap_visitor(void *context, uint32_t holder, const struct profile_sample *sample,
                             uint64_t duration_us);

/* Cuts a stretch of time wherever the object's holder, or the holder's sample, changes. */
void overlap_visit(struct overlap *overlap, uint32_t object, uint64_t from_us, uint64_t to_us,
                   overlap_visitor *visit, void *context);
