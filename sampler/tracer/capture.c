#include "sampler/tracer/capture.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sampler/clock.h"
#include "sampler/procfs/process.h"
#include "sampler/tracer/walk.h"
#include "sampler/tracer/witness.h"

enum {
    /* With this much waiting to be sent, a stack is not copied further on a mere guess. */
    CROWDED_OUTBOX_BYTES = 8 << 20,
    SAME_HEAP_BYTES = 1 << 30,
    SMALLEST_STACK_BYTES = 16 << 10,
    CALLER_FRAME_BYTES = 1024, /* copied below a frame pointer that leads to another stack */
    PAGE_BYTES = 4096,         /* the smallest there is */
    MAX_REHEARSED_BYTES = 64 << 10,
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

/* glibc keeps a thread's own data just above its stack, and tells the kernel of a list in there.
 * That can be asked of a sleeper too, but not of a 32-bit thread. */
static uint64_t thread_data_address(pid_t tid)
{
    void *list = NULL;
    syscall(SYS_get_robust_list, tid, &list, &(size_t){0});
    return (uintptr_t)list;
}

/* The main stack ends where exec left it. */
static struct copy_plan plan_copy(const struct outbox *outbox, const struct thread *thread,
                                  uint64_t sp)
{
    bool is_main = thread->task.tid == thread->process->pid;
    uint64_t top = thread->process->image.initial_sp;
    if (!lies_below(sp, top) && !is_main)
        top = thread_data_address(thread->task.tid);
    if (lies_below(sp, top))
        return (struct copy_plan){.bytes = top - sp};
    return stack_bounds_plan(&thread->bounds, sp, is_main ? 0 : thread->thread_pointer,
                             outbox->committed < CROWDED_OUTBOX_BYTES);
}

static struct memory_range copy_from(struct outbox *outbox, struct capture *capture,
                                     const struct thread *thread, uint64_t sp, size_t below)
{
    struct copy_plan plan = plan_copy(outbox, thread, sp);
    size_t above = plan.bytes;
    void *bytes = outbox_next_part(outbox);
    /* The C library makes no stack smaller than a few pages, so nothing else lies that near. */
    bool own_stack =
        sp + above == capture->snapshot.initial_sp ||
        ((!plan.limited || sp + above == thread->thread_pointer) && above <= SMALLEST_STACK_BYTES);
    size_t length = own_stack
                        ? process_read_memory(capture->tid, sp - below, bytes, below + above)
                        : process_read_resident(capture->tid, sp - below, bytes, below + above);
    if (length == 0) { /* the bytes below reach into a page that the stack has not grown to */
        below = sp % PAGE_BYTES;
        length = (own_stack ? process_read_memory : process_read_resident)(capture->tid, sp - below,
                                                                           bytes, below + above);
    }
    capture->copy_was_limited |= plan.limited;
    capture->copy_growth = MAX(capture->copy_growth, plan.growth);
    return (struct memory_range){sp - below, outbox_claim_part(outbox, length), length};
}

/* The first frame pointer in the chain that lies outside the copy, or 0. */
static uint64_t follow_frame_pointers(const struct snapshot *snapshot)
{
    unsigned number = snapshot->architecture->fp;
    uint64_t fp =
        snapshot->registers.known & REGISTER_BIT(number) ? snapshot->registers.value[number] : 0;
    for (uint64_t next; snapshot_read_word(snapshot, fp, &next); fp = next)
        if (next <= fp && next >= snapshot->ranges[0].address)
            return 0;
    return fp;
}

static bool share_a_heap(uint64_t left, uint64_t right)
{
    return MAX(left, right) - MIN(left, right) < SAME_HEAP_BYTES;
}

/* A sleeper shows no chain, and C code breaks it. Unless it leads near the frame that the unwinder
 * last missed, that frame is the better guess, for as long as its address is saved on the stack. */
static uint64_t find_switched_frame(const struct snapshot *snapshot, uint64_t missed)
{
    const struct architecture *architecture = snapshot->architecture;
    const struct memory_range *copy = &snapshot->ranges[0];
    uint64_t found = follow_frame_pointers(snapshot);
    size_t skipped = snapshot->registers.value[architecture->sp] - copy->address;
    bool is_better =
        missed && !share_a_heap(found, missed) && skipped < copy->length &&
        memmem(copy->bytes + skipped, copy->length - skipped, &missed, architecture->word_bytes);
    return is_better ? missed : found;
}

static void copy_stack(struct outbox *outbox, struct capture *capture, const struct thread *thread)
{
    struct snapshot *snapshot = &capture->snapshot;
    const struct architecture *architecture = snapshot->architecture;
    capture->follows_switches = thread->process->switches_stacks;
    size_t red_zone = architecture->red_zone_bytes;
    snapshot->ranges[0] =
        copy_from(outbox, capture, thread, snapshot->registers.value[architecture->sp], red_zone);
    uint64_t interrupted_sp = architecture->find_interrupted_sp(snapshot->ranges[0]);
    uint64_t switched_fp = capture->follows_switches
                               ? find_switched_frame(snapshot, thread->bounds.switched_frame)
                               : 0;
    /* Go keeps a signal stack just above the scheduler's, so the copy may hold a frame from an old
     * signal. In a handler that still runs, the chain leads to just above where it interrupted. */
    bool is_old_signal = switched_fp && share_a_heap(switched_fp, snapshot->ranges[0].address) &&
                         switched_fp - interrupted_sp > SMALLEST_STACK_BYTES;
    if (interrupted_sp && !is_old_signal)
        snapshot->ranges[1] = copy_from(outbox, capture, thread, interrupted_sp, red_zone);
    else if (switched_fp)
        snapshot->ranges[1] = copy_from(outbox, capture, thread, switched_fp, CALLER_FRAME_BYTES);
}

static const uint64_t *walk_stack_of(struct outbox *outbox, struct capture *capture,
                                     struct thread *thread)
{
    struct process *process = thread->process;
    process->walk = process->walk ?: walk_space_create();
    thread->walk = thread->walk ?: walk_thread_create(capture->tid);
    capture->frame_count = walk_stack(process->walk, thread->walk, capture->tid,
                                      outbox_next_part(outbox), RECORD_MAX_STACK_DEPTH);
    if (walk_space_is_spoiled(process->walk))
        g_clear_pointer(&process->walk, walk_space_destroy);
    return outbox_claim_part(outbox, capture->frame_count * sizeof(uint64_t));
}

/* Any word that the unwinder could take for a code address counts. */
static void add_testimony(struct outbox *outbox, struct capture *capture, struct witness *witness,
                          const uint64_t *frames)
{
    const struct snapshot *snapshot = &capture->snapshot;
    struct testimony *testimony = &capture->testimony;
    testimony->taken_ns = monotonic_ns();
    testimony->taken_unix_ns = clock_read_ns(CLOCK_REALTIME_COARSE);
    witness_scan(witness, snapshot->registers.value, sizeof snapshot->registers.value,
                 sizeof *snapshot->registers.value);
    witness_scan(witness, frames, capture->frame_count * sizeof *frames, sizeof *frames);
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        witness_scan(witness, snapshot->ranges[index].bytes, snapshot->ranges[index].length,
                     snapshot->architecture->word_bytes);
    testimony->count = witness_testify(witness, capture->tid, outbox_next_part(outbox));
    outbox_claim_part(outbox, testimony->count * sizeof(struct sighting));
}

void capture_copy_stack(struct outbox *outbox, struct capture *capture, const struct thread *thread)
{
    witness_prepare(thread);
    copy_stack(outbox, capture, thread);
    add_testimony(outbox, capture, thread->process->witness, NULL);
}

void capture_stopped_stack(struct outbox *outbox, struct capture *capture, struct thread *thread,
                           const struct tracer_config *config)
{
    /* A 64-bit libunwind cannot walk a 32-bit thread. */
    bool walk = config->walk_stacks && capture->snapshot.architecture->word_bytes == sizeof(void *);
    if (config->copy_stacks || !walk)
        copy_stack(outbox, capture, thread);
    const uint64_t *frames = walk ? walk_stack_of(outbox, capture, thread) : NULL;
    add_testimony(outbox, capture, thread->process->witness, frames);
    const struct snapshot *snapshot = &capture->snapshot;
    size_t bytes = snapshot->ranges[0].length + snapshot->ranges[1].length;
    bool is_small = bytes > 0 && bytes <= MAX_REHEARSED_BYTES;
    thread->rehearsal_sp = is_small ? snapshot->registers.value[snapshot->architecture->sp] : 0;
}

void capture_rehearse(struct outbox *outbox, const struct thread *thread)
{
    const struct architecture *architecture = thread->process->architecture;
    if (thread->ended || !thread->rehearsal_sp || !architecture)
        return;
    struct registers registers = {0};
    registers_set(&registers, architecture->sp, thread->rehearsal_sp);
    struct capture *capture = capture_begin(outbox, thread, architecture, &registers);
    copy_stack(outbox, capture, thread);
    add_testimony(outbox, capture, thread->process->witness, NULL);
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
    capture->sample.timed =
        capture->has_object && !on_descriptor && call->arguments[FUTEX_TIMEOUT_ARGUMENT];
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
    outbox_add_part(outbox, "", 1);
    outbox_add_part(outbox, "", 1);
    outbox_commit(outbox);
}

void capture_without_stack(struct outbox *outbox, struct thread *thread, bool is_gap)
{
    struct system_call none = call_identify(NULL, 0, -1, NULL);
    struct capture *capture = capture_begin(outbox, thread, NULL, &(struct registers){0});
    capture->is_gap = is_gap;
    capture_finish(outbox, capture, thread, &none);
}
