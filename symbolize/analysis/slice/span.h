/* A stretch of time, and what lies in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From its start up to, but without, its end. */
struct span {
    uint64_t start_us;
    uint64_t end_us;
};

static inline bool touches(struct span span, struct span range)
{
    return span.start_us < range.end_us &&
           (span.end_us > range.start_us || span.start_us >= range.start_us);
}

/* Of an amount that is spread evenly over a span. */
static inline uint64_t part_before(uint64_t amount, struct span span, uint64_t time_us)
{
    if (time_us <= span.start_us)
        return 0;
    if (time_us >= span.end_us)
        return amount;
    return (unsigned __int128)amount * (time_us - span.start_us) / (span.end_us - span.start_us);
}

static inline uint64_t part_within(uint64_t amount, struct span span, struct span range)
{
    return part_before(amount, span, range.end_us) - part_before(amount, span, range.start_us);
}
