#include "sampler/tracer/tasks/vm_threads.h"

#include "lib/base/clock.h"

/* A thread that names itself also changes its name in the kernel, which is noticed at once. */
#define NAME_CHECK_NS NS_PER_S
#define NAME_RETRY_NS (20 * NS_PER_MS)

void vm_threads_close(struct process *process)
{
    if (!process->vm.machine)
        return;
    process->vm.type->destroy(process->vm.machine);
    process->vm = (struct process_vm){0};
    for (unsigned index = 0; index < process->threads->len; index++)
        ((struct thread *)process->threads->pdata[index])->stack.script_state = 0;
}

static void find_thread(struct thread *thread)
{
    const struct process_vm *vm = &thread->process->vm;
    if (!thread->stack.script_state)
        thread->stack.script_state = vm->type->find_thread(vm->machine, thread->stack.own_id);
}

struct interpreter vm_threads_prepare(struct thread *thread)
{
    struct process *process = thread->process;
    struct process_vm *vm = &process->vm;
    struct interpreter interpreter = process->modules.interpreter;
    if (!vm->machine) {
        vm->type = interpreter.type->vm;
        vm->machine = vm->type->create(&interpreter, live_memory(process->pid));
    }
    vm->is_ready = vm->type->prepare(vm->machine, live_memory(thread->task.tid), &interpreter);
    if (!vm->is_ready)
        return (struct interpreter){0};
    find_thread(thread);
    return interpreter;
}

char *vm_threads_new_name(struct thread *thread)
{
    const struct process_vm *vm = &thread->process->vm;
    if (!vm->is_ready || monotonic_ns() < thread->vm_name.next_check_ns)
        return NULL;
    find_thread(thread);
    if (!thread->stack.script_state)
        return NULL;
    g_autofree char *name =
        vm->type->name_thread(vm->machine, thread->stack.script_state, thread->stack.own_id);
    /* The thread may have left the machine, and joined it again with another structure. */
    if (!name) {
        thread->stack.script_state = 0;
        find_thread(thread);
        thread->vm_name.next_check_ns = monotonic_ns() + NAME_RETRY_NS;
        return NULL;
    }
    bool is_new = *name && g_str_hash(name) != thread->vm_name.hash;
    thread->vm_name = (struct thread_vm_name){g_str_hash(name), monotonic_ns() + NAME_CHECK_NS};
    return is_new ? g_steal_pointer(&name) : NULL;
}
