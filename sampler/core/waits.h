/* What a core's thread was waiting for, and who held that. The dump has interrupted every wait, so
 * a thread counts as asleep if its system call was to be restarted or to fail with EINTR. */
#pragma once

#include "sampler/core/scripts.h"
#include "sampler/target/locks/lock_layout.h"
#include "sampler/unwind/raw_sample.h"

struct core_wait {
    struct futex_wait futex; /* its address is 0 for any other wait */
    struct script_lock script_lock;
    char *name; /* of that, or NULL; from g_malloc */
};

/* Sets the state, the call and the object of the thread's sample, which points into the result.
 * state is as for core_scripts_read. */
struct core_wait core_wait_find(const struct core_scripts *scripts,
                                const struct core_thread *thread, uint64_t state,
                                struct raw_sample *raw);

/* The lock that a wait is for. owners is a table from each thread's state to its own id. */
struct lock_reading core_wait_read_lock(const struct core_scripts *scripts,
                                        const struct core_wait *wait, unsigned word_bytes,
                                        GHashTable *owners);
