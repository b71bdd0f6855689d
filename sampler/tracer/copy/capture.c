#include "sampler/tracer/copy/capture.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/copy/lasting_code.h"
#include "sampler/tracer/copy/libunwind_walk.h"
#include "sampler/tracer/link/outbox.h"
#include "sampler/unwind/leaf_callers.h"

enum {
    ALL_STACKS_BYTES = 2 * MAX_COPY_BYTES,
    BUFFER_BYTES = ALL_STACKS_BYTES + (1 << 20),
    /* Only the pages that are used cost memory. These first ones are touched outside any stop. */
    WARM_BYTES = 64 << 10,
    CROWDED_BYTES = 8 << 20,
    SMALLEST_STACK_BYTES = 16 << 10,
    SKIPPED_HOLE_BYTES = 128 << 10,
    ID_TO_LIST_BYTES = 16, /* in the descriptor of a thread */
    PAGE_BYTES = 4096,     /* the smallest there is */
};

G_STATIC_ASSERT(BUFFER_BYTES + (1 << 20) < OUTBOX_MAX_MESSAGE_BYTES);

bool capture_buffer_init(struct capture_buffer *buffer)
{
    void *bytes = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    madvise(bytes, BUFFER_BYTES, MADV_NOHUGEPAGE);
    *buffer = (struct capture_buffer){.capture = memset(bytes, 0, WARM_BYTES)};
    return true;
}

void capture_buffer_deinit(struct capture_buffer *buffer)
{
    if (buffer->capture)
        munmap(buffer->capture, BUFFER_BYTES);
}

static void *next_part(const struct capture_buffer *buffer)
{
    return (uint8_t *)buffer->capture + buffer->bytes;
}

static void *claim_part(struct capture_buffer *buffer, size_t bytes)
{
    void *part = next_part(buffer);
    buffer->bytes += message_padded(bytes);
    return part;
}

static void begin(struct capture_buffer *buffer, struct stack_source source,
                  const struct architecture *architecture, const struct registers *registers)
{
    buffer->bytes = message_padded(sizeof *buffer->capture);
    *buffer->capture = (struct capture){
        .raw.tid = source.task->tid,
        .raw.snapshot = {architecture, *registers, .initial_sp = source.program->initial_sp},
    };
    if (architecture->own_signature_mask)
        buffer->capture->raw.snapshot.signature_mask = architecture->own_signature_mask();
}

static bool lies_below(uint64_t sp, uint64_t top)
{
    return sp <= top && top - sp <= MAX_COPY_BYTES;
}

/* glibc keeps a thread's descriptor just above its stack, and registers a robust futex list inside
 * it. The kernel tells the list's address for a sleeping thread too, but not for a 32-bit one. */
static uint64_t thread_data_address(pid_t tid)
{
    void *list = NULL;
    syscall(SYS_get_robust_list, tid, &list, &(size_t){0});
    return (uintptr_t)list;
}

/* A program may register a list of its own, even on the stack. The descriptor is known by the
 * thread's id, which comes just before the list. */
static bool ends_in_descriptor(struct memory_range copy, pid_t own_id)
{
    pid_t id;
    return memory_range_read(&copy, copy.address + copy.length - ID_TO_LIST_BYTES, &id,
                             sizeof id) &&
           id == own_id;
}

struct copier {
    struct capture_buffer *buffer;
    struct stack_source source;
    uint64_t own_top; /* of the stack that the thread started on; 0 if not known */
    bool may_guess_wide;
    unsigned count; /* of the ranges so far */
};

static bool is_main_thread(struct stack_source source)
{
    return source.task->tid == source.program->pid;
}

/* The main stack ends where exec left it. */
static struct copy_plan plan_copy(const struct copier *copier, uint64_t sp)
{
    struct stack_source source = copier->source;
    uint64_t top =
        lies_below(sp, source.program->initial_sp) ? source.program->initial_sp : copier->own_top;
    if (lies_below(sp, top))
        return (struct copy_plan){.bytes = top - sp};
    return stack_bounds_plan(&source.stack->bounds, sp,
                             is_main_thread(source) ? 0 : source.stack->thread_pointer,
                             copier->may_guess_wide);
}

/* Reads into the buffer's next part, without claiming that. A stack that was mapped just below the
 * thread's own looks like part of it, but the unused end of that one lies between. So a copy up to
 * the thread's own top may stop at a hole. */
static struct memory_range read_stack(const struct copier *copier, uint64_t sp, size_t below,
                                      struct hole *hole)
{
    struct capture *capture = copier->buffer->capture;
    pid_t tid = capture->raw.tid;
    struct copy_plan plan = plan_copy(copier, sp);
    size_t above = MIN(plan.bytes, ALL_STACKS_BYTES - MIN(copier->buffer->bytes, ALL_STACKS_BYTES));
    void *bytes = next_part(copier->buffer);
    /* An interpreter looks for its frames in the first range. */
    bool may_stop = sp + above == copier->own_top && !copier->source.program->interpreter.type &&
                    copier->count < SNAPSHOT_MAX_RANGES / 2;
    *hole = (struct hole){may_stop ? SKIPPED_HOLE_BYTES : SIZE_MAX, 0};
    /* The C library makes no stack smaller than a few pages, so a range this short cannot reach
     * into another mapping. */
    bool is_short = (!plan.limited || sp + above == copier->source.stack->thread_pointer) &&
                    above <= SMALLEST_STACK_BYTES && above == plan.bytes;
    /* Only the first range starts at the stack pointer. The others may start anywhere. */
    bool own_stack =
        copier->count == 0 && (is_short || sp + above == capture->raw.snapshot.initial_sp);
    size_t length;
    /* The bytes below may reach into a page that the stack has not grown to. */
    while (!(length = own_stack
                          ? process_read_memory(tid, sp - below, bytes, below + above)
                          : process_read_to_hole(tid, sp - below, bytes, below + above, hole)) &&
           below > sp % PAGE_BYTES)
        below = sp % PAGE_BYTES;
    capture->copy_was_limited |= plan.limited;
    capture->copy_growth = MAX(capture->copy_growth, plan.growth);
    return (struct memory_range){sp - below, bytes, length};
}

/* Adds the stack to the snapshot, in as many ranges as its holes divide it into. */
static void copy_from(void *context, uint64_t sp, size_t below)
{
    struct copier *copier = context;
    struct snapshot *snapshot = &copier->buffer->capture->raw.snapshot;
    for (struct hole hole; sp && copier->count < SNAPSHOT_MAX_RANGES; sp = hole.end, below = 0) {
        struct memory_range range = read_stack(copier, sp, below, &hole);
        if (!hole.end && !is_main_thread(copier->source) && lies_below(sp, copier->own_top) &&
            !ends_in_descriptor(range, copier->source.stack->own_id)) {
            copier->own_top = 0;
            copier->may_guess_wide = false;
            range = read_stack(copier, sp, below, &hole);
        }
        claim_part(copier->buffer, range.length);
        if (range.length)
            snapshot->ranges[copier->count++] = range;
    }
}

static void copy_stack(struct capture_buffer *buffer, struct stack_source source)
{
    struct capture *capture = buffer->capture;
    struct snapshot *snapshot = &capture->raw.snapshot;
    const struct architecture *architecture = snapshot->architecture;
    struct copier copier = {buffer, source,
                            is_main_thread(source) ? source.program->initial_sp
                                                   : thread_data_address(source.task->tid),
                            .may_guess_wide = source.unsent_bytes < CROWDED_BYTES};
    capture->follows_switches = source.program->switches_stacks;
    copy_from(&copier, snapshot->registers.value[architecture->sp], architecture->red_zone_bytes);
    other_stacks_copy(&(struct other_stacks){snapshot, &source.stack->links, copier.own_top,
                                             capture->follows_switches, copy_from, &copier,
                                             live_memory(source.task->tid)});
    snapshot->own_bottom = snapshot->own_top = copier.own_top;
    for (const struct memory_range *range = snapshot->ranges;
         range < snapshot->ranges + copier.count; range++)
        if (copier.own_top - range->address <= range->length)
            snapshot->own_bottom = MIN(snapshot->own_bottom, range->address);
}

/* The part after the ranges. */
static const uint64_t *frames_of(const struct capture *capture)
{
    size_t offset = message_padded(sizeof *capture);
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        offset += message_padded(capture->raw.snapshot.ranges[index].length);
    return (const void *)((const uint8_t *)capture + offset);
}

const struct observed_module *capture_observed_modules(const struct capture *capture)
{
    return (const void *)(frames_of(capture) + capture->raw.frame_count);
}

/* A sleeping leaf's caller may be the thread's function, and nothing on the stack points to that.
 */
static void scan_thread_function(const struct capture *capture, struct module_set *set)
{
    const struct snapshot *snapshot = &capture->raw.snapshot;
    unsigned link = snapshot->architecture->link_register;
    if (!link || snapshot->registers.known & REGISTER_BIT(link) || !snapshot->own_top ||
        snapshot->own_top == snapshot->initial_sp)
        return;
    uint8_t words[THREAD_FUNCTION_RANGE_BYTES];
    size_t length = process_read_resident(
        capture->raw.tid, snapshot->own_top + THREAD_FUNCTION_OFFSET, words, sizeof words);
    module_set_scan(set, words, length, snapshot->architecture->word_bytes);
}

/* Any word that the unwinder could take for a code address counts. */
static void find_modules(const struct capture *capture, const GArray *modules,
                         struct module_set *set)
{
    const struct snapshot *snapshot = &capture->raw.snapshot;
    module_set_init(set, modules, snapshot->signature_mask);
    module_set_scan(set, snapshot->registers.value, sizeof snapshot->registers.value,
                    sizeof(uint64_t));
    module_set_scan(set, frames_of(capture), capture->raw.frame_count * sizeof(uint64_t),
                    sizeof(uint64_t));
    unsigned word_bytes = snapshot->architecture->word_bytes;
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++) {
        /* The pointer that led to another stack need not be aligned. */
        struct memory_range range = snapshot->ranges[index];
        range = memory_range_from(range, range.address + -range.address % word_bytes);
        module_set_scan(set, range.bytes, range.length, word_bytes);
    }
    scan_thread_function(capture, set);
}

static void add_observed_modules(struct capture_buffer *buffer, const GArray *modules)
{
    struct observed_modules *observed = &buffer->capture->raw.observed;
    observed->taken_ns = monotonic_ns();
    observed->taken_unix_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    struct module_set set;
    find_modules(buffer->capture, modules, &set);
    observed->count = module_set_observe(&set, buffer->capture->raw.tid, next_part(buffer));
    claim_part(buffer, observed->count * sizeof(struct observed_module));
}

const struct script_stack *capture_script(const struct capture *capture)
{
    const void *part = capture_observed_modules(capture) + capture->raw.observed.count;
    return capture->script_bytes ? part : NULL;
}

static bool has_observed(const struct capture *capture, uint64_t module_start)
{
    for (unsigned index = 0; index < capture->raw.observed.count; index++)
        if (capture_observed_modules(capture)[index].start == module_start)
            return true;
    return false;
}

/* These two return how many bytes follow the struct. */
static size_t copy_script_frames(uint64_t process, const struct script_thread *thread,
                                 struct script_stack *script)
{
    script->interpreter.type->copy_frames(thread, script);
    lasting_code_presume(process, script);
    script->interpreter.type->identify_code(thread->memory, script);
    return script->count * sizeof *script->frames;
}

static size_t copy_vm_state(const struct script_thread *thread, struct script_stack *script)
{
    script->thread_state = thread->last_state;
    return script->interpreter.type->vm->copy(&script->interpreter, thread, script->frames);
}

static void add_script(struct capture_buffer *buffer, struct stack_source source)
{
    struct capture *capture = buffer->capture;
    const struct interpreter *interpreter = &source.program->interpreter;
    if (!interpreter->type || !has_observed(capture, interpreter->module_start))
        return;
    struct script_thread thread = {
        .memory = live_memory(capture->raw.tid),
        .own_id = source.stack->own_id,
        .thread_data = source.stack->thread_pointer ?: thread_data_address(capture->raw.tid),
        .last_state = source.stack->script_state,
        .newest_state = source.program->newest_script_state,
        .snapshot = &capture->raw.snapshot,
    };
    struct script_stack *script = next_part(buffer);
    *script = (struct script_stack){.interpreter = *interpreter};
    size_t bytes = interpreter->type->vm
                       ? copy_vm_state(&thread, script)
                       : copy_script_frames(source.program->process, &thread, script);
    capture->script_bytes = sizeof *script + bytes;
    claim_part(buffer, capture->script_bytes);
}

bool capture_covers(const struct capture *capture, const GArray *modules)
{
    struct module_set set;
    find_modules(capture, modules, &set);
    return module_set_was_observed(&set, capture_observed_modules(capture),
                                   capture->raw.observed.count);
}

void capture_stopped(struct capture_buffer *buffer, struct stack_source source,
                     const struct architecture *architecture, const struct registers *registers,
                     const struct tracer_config *config)
{
    const struct program_hints *program = source.program;
    begin(buffer, source, architecture, registers);
    /* A 64-bit libunwind cannot walk a 32-bit thread. */
    bool walk = config->walk_stacks && architecture->word_bytes == sizeof(void *);
    bool has_vm = program->interpreter.type && program->interpreter.type->vm;
    if (config->copy_stacks || !walk || has_vm)
        copy_stack(buffer, source);
    if (walk)
        buffer->capture->raw.frame_count =
            libunwind_walk(source.task->tid, &buffer->capture->raw.snapshot, program->process,
                           program->code_version, next_part(buffer), RECORD_MAX_STACK_DEPTH);
    claim_part(buffer, buffer->capture->raw.frame_count * sizeof(uint64_t));
    add_observed_modules(buffer, program->modules);
    add_script(buffer, source);
}

/* procfs shows two registers, and the arguments of a call. */
static void copy_as_seen(struct capture_buffer *buffer, struct stack_source source,
                         const struct task_call *seen)
{
    const struct architecture *architecture = source.program->architecture;
    struct registers registers = {0};
    registers_set(&registers, architecture->sp, seen->sp);
    registers_set(&registers, architecture->pc, seen->pc);
    for (unsigned index = 0; seen->number >= 0 && index < CALL_ARGUMENT_COUNT; index++)
        registers_set(&registers, architecture->argument_registers[index], seen->arguments[index]);
    begin(buffer, source, architecture, &registers);
    copy_stack(buffer, source);
    add_observed_modules(buffer, source.program->modules);
    add_script(buffer, source);
}

/* A thread cannot change its stack without being put on a core. Where the kernel does not count
 * that, the check is only that it is in the same call at the same place. */
bool sleeper_stayed_still(struct task *task, const struct task_call *seen, struct task_clock *clock)
{
    uint64_t arrivals = clock->arrivals;
    if (!task_read_clock(task, clock))
        return false;
    if (task->directory->has_schedstat)
        return clock->arrivals == arrivals;
    struct task_call again;
    return task_read_call(task, &again) && task_calls_match(&again, seen);
}

bool capture_sleeper(struct capture_buffer *buffer, struct stack_source source,
                     const struct task_call *seen, struct task_clock *clock)
{
    copy_as_seen(buffer, source, seen);
    return sleeper_stayed_still(source.task, seen, clock);
}

void capture_prefetch(struct capture_buffer *buffer, struct stack_source source)
{
    if (source.stack->prefetch_sp && source.program->architecture)
        copy_as_seen(buffer, source,
                     &(struct task_call){.number = -1, .sp = source.stack->prefetch_sp});
}

struct capture_buffer capture_keep(const struct capture_buffer *buffer)
{
    struct capture *copy = g_memdup2(buffer->capture, buffer->bytes);
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++) {
        struct memory_range *range = &copy->raw.snapshot.ranges[index];
        if (range->bytes)
            range->bytes = (uint8_t *)copy + (range->bytes - (const uint8_t *)buffer->capture);
    }
    return (struct capture_buffer){copy, buffer->bytes};
}
