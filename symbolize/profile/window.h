/* Keeps a timeline to its latest span of time, for `top`. Samples, threads and processes that lie
 * wholly before the span are forgotten. */
#pragma once

#include "symbolize/profile/timeline.h"

struct window;

struct window *window_create(uint64_t span_us);
void window_destroy(struct window *window);

/* Call it after the timeline has had the record. From time to time it trims and compacts that. */
void window_add(struct window *window, struct timeline *timeline, const struct record *record);

/* Tells how many stacks and locations the window's samples use, as those count against its limit of
 * memory. */
void window_count_definitions(struct window *window, const struct profile *profile);

/* Forgets what is older than the window now, and gives the duration, ticks and overhead of the
 * rest. The other totals are 0. */
struct sampling_totals window_trim(struct window *window, struct timeline *timeline);
