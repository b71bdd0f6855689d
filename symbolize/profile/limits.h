/* What a report may cost. Each limit is a fixed amount and more for each byte of the recordings, so
 * that a small file cannot ask for much and a large one is not refused for its size. They are
 * stated in stopframe-report(1). */
#pragma once

#include "symbolize/profile/profile.h"

/* It applies to the frames of all locations, and separately to the nodes of a call tree. */
static inline uint64_t limit_frames(const struct profile *profile)
{
    return MIN((1 << 20) + 8 * profile->file_bytes, INT32_MAX);
}

/* Steps from a frame to its caller. */
static inline uint64_t limit_caller_steps(const struct profile *profile)
{
    return 16 * limit_frames(profile);
}

static inline uint64_t limit_output_bytes(const struct profile *profile)
{
    return (128 << 20) + 1024 * profile->file_bytes;
}
