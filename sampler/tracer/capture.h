/* Builds the message for one sample, in the outbox: begin it, add its stack in one of the two ways,
 * and finish it. */
#pragma once

#include "sampler/tracer/roster.h"

struct capture *capture_begin(struct outbox *outbox, const struct thread *thread,
                              const struct architecture *architecture,
                              const struct registers *registers);

/* For a sleeper. Copies the part of the stack that is in use, and sights the modules under it. */
void capture_copy_stack(struct outbox *outbox, struct capture *capture,
                        const struct thread *thread);

/* The same during a stop, or a walk by libunwind, which alone allocates. witness_prepare must have
 * come before the stop. */
void capture_stopped_stack(struct outbox *outbox, struct capture *capture, struct thread *thread,
                           const struct tracer_config *config);

/* Copies the stack of a running thread from where its last stop found it, and throws that away.
 * Between ticks the caches and the TLB go cold, and this takes the misses out of the next stop. */
void capture_rehearse(struct outbox *outbox, const struct thread *thread);

/* Adds the thread's state and the time on its clock, and commits. The thread need not be still. */
void capture_finish(struct outbox *outbox, struct capture *capture, struct thread *thread,
                    const struct system_call *call);

/* A whole sample, for a thread whose stack cannot be had. */
void capture_without_stack(struct outbox *outbox, struct thread *thread, bool is_gap);
