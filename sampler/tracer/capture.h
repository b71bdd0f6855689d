/* Builds the message for one sample, in the outbox. Call these in the order below; those between
 * the first and the last are optional. None of them allocates, but for libunwind. */
#pragma once

#include "sampler/tracer/roster.h"

struct capture *capture_begin(struct outbox *outbox, const struct thread *thread,
                              const struct architecture *architecture,
                              const struct registers *registers);

/* Copies the part of the stack that is in use. */
void capture_copy_stack(struct outbox *outbox, struct capture *capture,
                        const struct thread *thread);

/* Has libunwind walk the stack of a stopped thread. */
void capture_walk_stack(struct outbox *outbox, struct capture *capture, struct thread *thread);

/* Adds the thread's state and the time on its clock, and commits. The thread need not be still. */
void capture_finish(struct outbox *outbox, struct capture *capture, struct thread *thread,
                    const struct system_call *call);

/* A whole sample, for a thread whose stack cannot be had. */
void capture_without_stack(struct outbox *outbox, struct thread *thread, bool is_gap);
