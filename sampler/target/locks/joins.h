/* Tells whether a futex wait is a pthread_join, and for which thread. The word itself proves
 * nothing, whatever it holds: it must lie in the C library's descriptor of a thread. */
#pragma once

#include "sampler/target/locks/lock_layout.h"
#include "sampler/target/memory.h"

bool futex_wait_may_be_join(const struct futex_wait *wait);

/* The id of the awaited thread in its own PID namespace, or 0. */
uint32_t join_read_thread(struct memory memory, const struct futex_wait *wait, unsigned word_bytes);

/* The same id, of the thread that has this thread pointer. */
uint32_t thread_descriptor_read_id(struct memory memory, uint64_t thread_pointer,
                                   unsigned word_bytes);
