/* The locks of an interpreter and of a virtual machine: LOCK_INTERPRETER and LOCK_MONITOR. Their
 * waiters sleep on futexes that lie elsewhere than the word which tells the holder. */
#pragma once

#include "sampler/unwind/runtimes/vm.h"

/* What runs the scripts of one process. Either may have no type. */
struct script_runtime {
    const struct interpreter *interpreter;
    const struct process_vm *vm;
};

struct script_lock {
    enum lock_kind kind; /* LOCK_UNKNOWN for none */
    uint64_t address;
};

/* The lock for which a thread sleeps on a futex. thread_state is as in struct script_stack. */
struct script_lock script_lock_awaited(struct script_runtime runtime, uint64_t thread_state,
                                       uint64_t futex);

/* The state of the thread that holds it, or 0, given the first 24 bytes at its address. */
uint64_t script_lock_holder(struct script_runtime runtime, struct script_lock lock,
                            const void *bytes);

/* Free it with g_free. */
char *script_lock_name(struct script_runtime runtime, struct script_lock lock);
