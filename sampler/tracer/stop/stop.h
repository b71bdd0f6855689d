/* A stopper's stops: it seizes and interrupts a thread, and once that has stopped it copies,
 * repairs and releases. A thread that is slow to stop, as in a long call or behind others on its
 * core, stays pending and holds up no other. */
#pragma once

#include "sampler/tracer/stop/displaced.h"
#include "sampler/tracer/stop/stop_queue.h"

struct stops {
    struct stop_queue *queue;
    struct capture_buffer buffer;
    GArray *pending;
    atomic_uint traced; /* the length of `pending`, for other threads */
    bool has_tracees;   /* set by the caller before a stop begins */
};

/* False, with errno set, if there is no memory. */
bool stops_init(struct stops *stops, struct stop_queue *queue);
void stops_deinit(struct stops *stops);

/* Both return as soon as the thread has been interrupted, or has turned out to need no stop. If the
 * caller has other tracees, its alarm must be about to ring: see trace_seize. */
void stops_begin_displaced(struct stops *stops, struct plan *plan, struct tick tick, unsigned core,
                           struct arrival arrival, const struct displaced *displaced);
void stops_begin_ordered(struct stops *stops, struct plan *plan,
                         const struct planned_thread *thread);

void stops_prefetch(struct stops *stops, const struct planned_thread *thread);

void stops_handle_event(struct stops *stops, const struct trace_event *event);

/* Forgets pending threads that are no longer traced, or dead. */
void stops_prune(struct stops *stops);

/* Ends every transfer that is still being finished, with the count so far. */
void stops_abandon_transfers(struct stops *stops);
