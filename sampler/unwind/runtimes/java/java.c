/* HotSpot, the JVM of OpenJDK. */
#include "lib/base/clock.h"
#include "sampler/target/memory.h"
#include "sampler/target/modules/loaded_symbols.h"
#include "sampler/unwind/runtimes/java/blobs.h"
#include "sampler/unwind/runtimes/java/monitors.h"
#include "sampler/unwind/runtimes/java/threads.h"
#include "sampler/unwind/runtimes/java/walk.h"
#include "sampler/unwind/runtimes/runtime.h"

G_STATIC_ASSERT(sizeof(struct java_copy_layout) <= sizeof((struct interpreter *)NULL)->layout);

struct vm {
    struct jvm jvm;
    struct memory main_thread;
    uint64_t header_address; /* of libjvm.so */
    /* A layout that cannot be read is tried again ever more seldom. */
    int64_t created_ns, next_try_ns;
    bool has_layout, is_ready;
    struct java_threads threads;
    struct java_monitors monitors;
    struct vm_stack stack;
};

static bool find(const struct loaded_segments *segments, struct interpreter *interpreter)
{
    struct loaded_symbols symbols;
    const GElf_Phdr *first = loaded_segments_find(segments, PT_LOAD);
    if (!first || !loaded_symbols_open(&symbols, segments) ||
        !loaded_symbols_find(&symbols, "gHotSpotVMStructs").address)
        return false;
    interpreter->globals = segments->bias + first->p_vaddr - first->p_offset;
    return true;
}

static struct vm *create(const struct interpreter *interpreter, struct memory main_thread)
{
    struct vm *vm = g_new0(struct vm, 1);
    vm->main_thread = main_thread;
    vm->header_address = interpreter->globals;
    vm->created_ns = monotonic_ns();
    java_cache_init(&vm->jvm.cache);
    java_threads_init(&vm->threads);
    java_monitors_init(&vm->monitors);
    vm->stack.frames = g_array_new(false, false, sizeof(struct vm_frame));
    vm->stack.calls = g_array_new(false, false, sizeof(struct vm_call));
    return vm;
}

static void destroy(struct vm *vm)
{
    java_cache_deinit(&vm->jvm.cache);
    g_free((void *)vm->jvm.interpreter.bytes);
    g_clear_pointer(&vm->jvm.routines.all, g_array_unref);
    java_threads_deinit(&vm->threads);
    java_monitors_deinit(&vm->monitors);
    g_array_unref(vm->stack.frames);
    g_array_unref(vm->stack.calls);
    g_free(vm);
}

/* The class Thread is loaded after the heap, the code cache and the interpreter have been made. */
static bool read_statics(struct jvm *jvm)
{
    const struct java_layout *layout = &jvm->layout;
    if (!jvm_read_word(jvm, layout->statics.thread_class))
        return false;
    jvm->call_stub_return = jvm_read_word(jvm, layout->statics.call_stub_return);
    jvm->copy_layout = (struct java_copy_layout){
        .collections_address = jvm_read_word(jvm, layout->statics.heap) + layout->total_collections,
        .anchor = layout->thread.anchor,
        .thread_object = layout->thread.object,
        .references = java_references_read(jvm),
    };
    return jvm->call_stub_return && java_code_cache_read(jvm);
}

static bool prepare(struct vm *vm, struct memory memory, struct interpreter *interpreter)
{
    struct jvm *jvm = &vm->jvm;
    jvm->memory = memory_read_u64(vm->main_thread, vm->header_address) ? vm->main_thread : memory;
    if (!vm->has_layout && monotonic_ns() >= vm->next_try_ns) {
        vm->has_layout = java_layout_read(&jvm->layout, jvm->memory, vm->header_address);
        vm->next_try_ns = monotonic_ns() + (monotonic_ns() - vm->created_ns) / 2;
    }
    vm->is_ready = vm->is_ready || (vm->has_layout && read_statics(jvm));
    memcpy(interpreter->layout, &jvm->copy_layout, sizeof jvm->copy_layout);
    return vm->is_ready;
}

static uint64_t find_thread(struct vm *vm, pid_t own_id)
{
    return java_threads_find(&vm->threads, &vm->jvm, own_id);
}

static char *name_thread(struct vm *vm, uint64_t thread_state, pid_t own_id)
{
    return java_threads_name(&vm->threads, &vm->jvm, thread_state, own_id);
}

static uint64_t awaited_lock(struct vm *vm, uint64_t thread_state)
{
    return java_awaited_monitor(&vm->jvm, thread_state);
}

static char *name_lock(struct vm *vm, uint64_t lock)
{
    return java_monitor_name(&vm->jvm, lock);
}

static uint64_t lock_owner(struct vm *vm, uint64_t lock, uint64_t value)
{
    return java_monitor_owner(&vm->monitors, &vm->jvm, lock, value);
}

static size_t copy(const struct interpreter *interpreter, const struct script_thread *thread,
                   void *bytes)
{
    struct java_copy_layout layout;
    memcpy(&layout, interpreter->layout, sizeof layout);
    return java_copy(&layout, thread, bytes);
}

static const struct vm_stack *walk(struct vm *vm, const struct snapshot *snapshot,
                                   const void *bytes)
{
    java_walk(&vm->jvm, snapshot, bytes, &vm->stack);
    return &vm->stack;
}

static const struct vm_type vm_type = {create,      destroy,      prepare,   find_thread,
                                       name_thread, awaited_lock, name_lock, lock_owner,
                                       copy,        walk};

static const struct interpreter_type interpreter = {
    .find = find,
    .library_name = "libjvm",
    .vm = &vm_type,
};

const struct runtime runtime_java = {.interpreter = &interpreter};
