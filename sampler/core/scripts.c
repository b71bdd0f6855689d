#include "sampler/core/scripts.h"

#include "sampler/unwind/runtimes/runtimes.h"

enum {
    /* A walk may learn what the next copy needs, as for the frames of a virtual thread. */
    MAX_WALKS = 3
};

static void find_interpreter(struct core_scripts *scripts, const struct core *core)
{
    const GPtrArray *files = core->files.files;
    for (unsigned index = 0; index < files->len && !scripts->interpreter.type; index++) {
        const struct mapped_file *file = files->pdata[index];
        struct loaded_segments segments;
        if (file->status != BINARY_NOT_SOUGHT &&
            loaded_segments_read(&segments, scripts->memory, file->header_address))
            runtimes_find_interpreter(&segments, file == core->program ? NULL : file->path, 0,
                                      &scripts->interpreter);
    }
}

void core_scripts_init(struct core_scripts *scripts, const struct core *core)
{
    *scripts = (struct core_scripts){
        .memory = core_memory(core),
        .stack = g_malloc(sizeof(struct script_stack) +
                          MAX(MAX_SCRIPT_FRAMES * sizeof(struct script_frame), MAX_VM_COPY_BYTES)),
    };
    script_names_init(&scripts->names);
    find_interpreter(scripts, core);
    struct interpreter *interpreter = &scripts->interpreter;
    struct process_vm *vm = &scripts->vm;
    vm->type = interpreter->type ? interpreter->type->vm : NULL;
    if (vm->type) {
        vm->machine = vm->type->create(interpreter, scripts->memory);
        vm->is_ready = vm->type->prepare(vm->machine, scripts->memory, interpreter);
    } else if (interpreter->type) {
        interpreter->lock = interpreter->type->find_lock(interpreter, scripts->memory);
    }
}

void core_scripts_deinit(struct core_scripts *scripts)
{
    if (scripts->vm.machine)
        scripts->vm.type->destroy(scripts->vm.machine);
    script_names_deinit(&scripts->names);
    g_free(scripts->stack);
}

static uint64_t find_in_vm(const struct core_scripts *scripts, const struct core_thread *thread)
{
    const struct process_vm *vm = &scripts->vm;
    return vm->is_ready ? vm->type->find_thread(vm->machine, thread->own_id) : 0;
}

static const GByteArray *walk_vm(struct core_scripts *scripts, const struct script_thread *thread)
{
    const struct process_vm *vm = &scripts->vm;
    const struct vm_stack *stack = NULL;
    for (unsigned walks = 0; !stack || (stack->wants_retake && walks < MAX_WALKS); walks++) {
        vm->type->prepare(vm->machine, scripts->memory, &scripts->interpreter);
        vm->type->copy(&scripts->interpreter, thread, scripts->stack->frames);
        stack = vm->type->walk(vm->machine, thread->snapshot, scripts->stack->frames);
    }
    return stack->frames->len ? script_names_of_vm(&scripts->names, stack) : NULL;
}

static const GByteArray *read_interpreter(struct core_scripts *scripts,
                                          const struct script_thread *thread, uint64_t *state)
{
    struct script_stack *stack = scripts->stack;
    *stack = (struct script_stack){.interpreter = scripts->interpreter};
    stack->interpreter.type->copy_frames(thread, stack);
    stack->interpreter.type->identify_code(scripts->memory, stack);
    *state = stack->thread_state;
    scripts->newest_state = *state ?: scripts->newest_state;
    const GByteArray *calls =
        script_names_find(&scripts->names, stack, scripts->memory, scripts->memory);
    return ((const struct script_calls *)(const void *)calls->data)->count ? calls : NULL;
}

const struct script_calls *core_scripts_read(struct core_scripts *scripts,
                                             const struct core_thread *thread,
                                             const struct snapshot *snapshot, uint64_t *state)
{
    *state = *state ?: find_in_vm(scripts, thread);
    struct script_thread sought = {
        .memory = scripts->memory,
        .own_id = thread->own_id,
        .thread_data = thread->thread_pointer,
        .last_state = *state,
        .newest_state = scripts->newest_state,
        .snapshot = snapshot,
    };
    const GByteArray *calls = NULL;
    if (scripts->vm.is_ready)
        calls = walk_vm(scripts, &sought);
    else if (scripts->interpreter.type && !scripts->vm.type)
        calls = read_interpreter(scripts, &sought, state);
    return calls ? (const void *)calls->data : NULL;
}

char *core_scripts_name_thread(struct core_scripts *scripts, const struct core_thread *thread,
                               uint64_t state)
{
    const struct process_vm *vm = &scripts->vm;
    return vm->is_ready && state ? vm->type->name_thread(vm->machine, state, thread->own_id) : NULL;
}
