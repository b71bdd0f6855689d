/* What a lock's holder was doing during a stretch of time. */
#pragma once

#include "symbolize/profile/profile.h"

struct overlap {
    const struct profile *profile;
    uint32_t *samples; /* their numbers, by thread and then by time */
    uint32_t *starts;  /* by thread, with one more for the end: where its samples start in there */
};

void overlap_init(struct overlap *overlap, const struct profile *profile);
void overlap_deinit(struct overlap *overlap);

struct hold_part {
    uint32_t holder;                     /* 0 where none is known */
    const struct profile_sample *sample; /* the holder's, or NULL where it has none */
    uint64_t end_us;
};

/* The first part of a stretch of time, up to where the object's holder or its sample changes. */
struct hold_part overlap_part(const struct overlap *overlap, uint32_t object, uint64_t from_us,
                              uint64_t to_us);
