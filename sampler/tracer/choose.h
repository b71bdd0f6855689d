/* Makes the plan after a scan: which threads the stoppers may displace at the next tick, and which
 * must be stopped from afar now. policy.h has the rules. */
#pragma once

#include "sampler/tracer/stoppers.h"
#include "sampler/tracer/thread_poll.h"

/* Adds the threads in the array to the plan. Orders are only for the end of a scan. */
void choose_stops(struct poller *poller, struct stoppers *stoppers, const GPtrArray *threads,
                  bool gives_orders, struct plan *plan);

/* For a thread that has become dormant. */
void choose_forget(struct thread *thread);
