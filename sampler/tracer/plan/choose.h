/* Makes the plan after a scan: which threads the stoppers may displace at the next tick, and which
 * need a remote stop now. policy.h has the rules. */
#pragma once

#include "sampler/tracer/scan/poller.h"
#include "sampler/tracer/stop/stoppers.h"

/* Adds the threads in the array to the plan. Remote stops are ordered only at the end of a scan. */
void choose_stops(struct poller *poller, struct stoppers *stoppers, const GPtrArray *threads,
                  bool gives_orders, struct plan *plan);

/* Releases what the stoppers shared about a thread that has become dormant. */
void choose_forget(struct thread *thread);
