/* Finds the interpreter or the virtual machine of a dead process, and has it read each thread. */
#pragma once

#include "sampler/core/core.h"
#include "sampler/unwind/runtimes/script_locks.h"
#include "sampler/unwind/script_names.h"

struct core_scripts {
    struct memory memory;
    struct interpreter interpreter; /* it has no type if there is none that can be read */
    struct process_vm vm;
    struct script_names names;
    struct script_stack *stack;
    uint64_t newest_state; /* as in struct script_thread */
};

void core_scripts_init(struct core_scripts *scripts, const struct core *core);
void core_scripts_deinit(struct core_scripts *scripts);

static inline struct script_runtime core_scripts_runtime(const struct core_scripts *scripts)
{
    return (struct script_runtime){&scripts->interpreter, &scripts->vm};
}

/* Returns the thread's calls, which are valid until the next call, or NULL. *state is the
 * runtime's structure for the thread: 0 at first, and set if there is one. */
const struct script_calls *core_scripts_read(struct core_scripts *scripts,
                                             const struct core_thread *thread,
                                             const struct snapshot *snapshot, uint64_t *state);

/* The name that the virtual machine has for the thread, or NULL. Free it with g_free. */
char *core_scripts_name_thread(struct core_scripts *scripts, const struct core_thread *thread,
                               uint64_t state);
