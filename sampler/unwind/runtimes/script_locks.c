#include "sampler/unwind/runtimes/script_locks.h"

struct script_lock script_lock_awaited(struct script_runtime runtime, uint64_t thread_state,
                                       uint64_t futex)
{
    if (interpreter_lock_has(runtime.interpreter, futex))
        return (struct script_lock){LOCK_INTERPRETER, runtime.interpreter->lock};
    const struct process_vm *vm = runtime.vm;
    uint64_t monitor =
        vm->is_ready && thread_state ? vm->type->awaited_lock(vm->machine, thread_state) : 0;
    return (struct script_lock){monitor ? LOCK_MONITOR : LOCK_UNKNOWN, monitor};
}

uint64_t script_lock_holder(struct script_runtime runtime, struct script_lock lock,
                            const void *bytes)
{
    const struct interpreter_type *type = runtime.interpreter->type;
    if (lock.kind == LOCK_INTERPRETER)
        return type && type->lock_holder ? type->lock_holder(bytes) : 0;
    const struct process_vm *vm = runtime.vm;
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return vm->is_ready ? vm->type->lock_owner(vm->machine, lock.address, value) : 0;
}

char *script_lock_name(struct script_runtime runtime, struct script_lock lock)
{
    return lock.kind == LOCK_INTERPRETER
               ? g_strdup(runtime.interpreter->type->lock_name)
               : runtime.vm->type->name_lock(runtime.vm->machine, lock.address);
}
