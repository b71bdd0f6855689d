#include "sampler/tracer/capture.h"

#include <limits.h>

#include "sampler/procfs/process.h"
#include "sampler/tracer/walk.h"

enum {
    MAX_COPY_BYTES = 8 << 20,
    /* First tries, for stacks whose top is a guess or unknown. Each growth multiplies them by 8. */
    THREAD_WINDOW_BYTES = 256 << 10,
    BLIND_WINDOW_BYTES = 32 << 10,
    SMALLEST_STACK_BYTES = 16 << 10,
    GROWTH_BITS = 3,
    MAX_GROWTH = 3,
    PAGE_BYTES = 4096, /* the smallest there is */
};

G_STATIC_ASSERT(SNAPSHOT_MAX_RANGES *MAX_COPY_BYTES + (1 << 20) < OUTBOX_MAX_MESSAGE_BYTES);

struct capture *capture_begin(struct outbox *outbox, const struct thread *thread,
                              const struct architecture *architecture,
                              const struct registers *registers)
{
    outbox_begin(outbox, MESSAGE_CAPTURE);
    struct capture *capture = outbox_claim_part(outbox, sizeof *capture);
    *capture = (struct capture){
        .process = thread->process->number,
        .tid = thread->task.tid,
        .snapshot = {architecture, *registers, .initial_sp = thread->process->image.initial_sp},
    };
    return capture;
}

static bool lies_below(uint64_t sp, uint64_t top)
{
    return sp <= top && top - sp <= MAX_COPY_BYTES;
}

/* The main stack ends where exec left it. The C library keeps another thread's own data just above
 * its stack. Nothing marks the end of a coroutine's stack, or a sleeper's that was never stopped.
 */
static size_t bytes_to_copy(const struct thread *thread, uint64_t sp, bool *limited)
{
    uint64_t initial_sp = thread->process->image.initial_sp;
    if (lies_below(sp, initial_sp))
        return initial_sp - sp;
    bool has_top =
        thread->task.tid != thread->process->pid && lies_below(sp, thread->thread_pointer);
    size_t window = has_top ? THREAD_WINDOW_BYTES : BLIND_WINDOW_BYTES;
    window = MIN(window << GROWTH_BITS * MIN(thread->copy_growth, MAX_GROWTH), MAX_COPY_BYTES);
    if (has_top && thread->thread_pointer - sp <= window)
        return thread->thread_pointer - sp;
    *limited |= window < MAX_COPY_BYTES;
    return window;
}

static struct memory_range copy_from(struct outbox *outbox, struct capture *capture,
                                     const struct thread *thread, uint64_t sp)
{
    size_t above = bytes_to_copy(thread, sp, &capture->copy_was_limited);
    size_t below = capture->snapshot.architecture->red_zone_bytes;
    void *bytes = outbox_next_part(outbox);
    /* The C library makes no stack smaller than a few pages, so nothing else lies that near. */
    bool own_stack = sp + above == capture->snapshot.initial_sp ||
                     (sp + above == thread->thread_pointer && above <= SMALLEST_STACK_BYTES);
    size_t length = own_stack
                        ? process_read_memory(capture->tid, sp - below, bytes, below + above)
                        : process_read_resident(capture->tid, sp - below, bytes, below + above);
    if (length == 0 &&
        own_stack) { /* the red zone reaches into a page that the stack has not grown to */
        below = sp % PAGE_BYTES;
        length = process_read_memory(capture->tid, sp - below, bytes, below + above);
    }
    return (struct memory_range){sp - below, outbox_claim_part(outbox, length), length};
}

void capture_copy_stack(struct outbox *outbox, struct capture *capture, const struct thread *thread)
{
    struct snapshot *snapshot = &capture->snapshot;
    const struct architecture *architecture = snapshot->architecture;
    snapshot->ranges[0] =
        copy_from(outbox, capture, thread, snapshot->registers.value[architecture->sp]);
    uint64_t interrupted_sp = architecture->find_interrupted_sp(snapshot->ranges[0]);
    if (interrupted_sp)
        snapshot->ranges[1] = copy_from(outbox, capture, thread, interrupted_sp);
}

void capture_walk_stack(struct outbox *outbox, struct capture *capture, struct thread *thread)
{
    struct process *process = thread->process;
    process->walk = process->walk ?: walk_space_create(capture->tid);
    thread->walk = thread->walk ?: walk_thread_create(capture->tid);
    capture->frame_count =
        walk_stack(process->walk, thread->walk, outbox_next_part(outbox), RECORD_MAX_STACK_DEPTH);
    outbox_claim_part(outbox, capture->frame_count * sizeof(uint64_t));
}

static void add_object(struct outbox *outbox, struct capture *capture, const struct thread *thread,
                       const struct system_call *call)
{
    char *name = outbox_next_part(outbox);
    *name = '\0';
    bool on_descriptor = call->kind->traits & CALL_ON_DESCRIPTOR;
    capture->has_object =
        thread->state != THREAD_RUNNING && (on_descriptor || call->kind->traits & CALL_ON_FUTEX);
    capture->object_kind = on_descriptor ? OBJECT_DESCRIPTOR : OBJECT_FUTEX;
    capture->object_value = on_descriptor ? (uint32_t)call->arguments[0] : call->arguments[0];
    if (capture->has_object && on_descriptor)
        task_name_descriptor(&thread->task, (int)capture->object_value, name, PATH_MAX);
    outbox_claim_part(outbox, strlen(name) + 1);
}

static enum clone_side clone_side(const struct snapshot *snapshot, const struct system_call *call)
{
    if (!call_is(call, "clone") && !call_is(call, "clone3"))
        return CLONE_NEITHER;
    unsigned result = snapshot->architecture->result_register;
    bool child =
        snapshot->registers.known & REGISTER_BIT(result) && !snapshot->registers.value[result];
    return child ? CLONE_CHILD_SIDE : CLONE_PARENT_SIDE;
}

void capture_finish(struct outbox *outbox, struct capture *capture, struct thread *thread,
                    const struct system_call *call)
{
    capture->sample.thread = thread->number;
    capture->sample.state = thread->state;
    thread->slept_at_last_sample = thread->state == THREAD_SLEEPING;
    thread_take_time(thread, &capture->sample);
    capture->snapshot.clone_side = clone_side(&capture->snapshot, call);
    capture->call_number = call->number;
    capture->call_name = call->name;
    add_object(outbox, capture, thread, call);
    outbox_commit(outbox);
}

void capture_without_stack(struct outbox *outbox, struct thread *thread, bool is_gap)
{
    struct system_call none = call_identify(NULL, 0, -1, NULL);
    struct capture *capture = capture_begin(outbox, thread, NULL, &(struct registers){0});
    capture->is_gap = is_gap;
    capture_finish(outbox, capture, thread, &none);
}
