#include "sampler/tracer/repair/evidence.h"

#include "sampler/target/procfs/process.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

enum {
    SIGNAL_FRAME_REACH_BYTES = 16 << 10,
    JUMP_REACH_BYTES = 1024,
    /* glibc has handlers for these in every program with threads. */
    SIGNAL_CANCEL = 32,
    SIGNAL_SET_ID = 33,
};

bool catches_signals(pid_t tid)
{
    const uint64_t disregarded = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) |
                                 SIGNAL_BIT(SIGNAL_CANCEL) | SIGNAL_BIT(SIGNAL_SET_ID);
    g_autofree char *status = procfs_read(tid, "status", NULL);
    return !status || parse_status_mask(status, "SigCgt") & ~disregarded;
}

static bool frame_holds_registers(struct memory_range stack, uint64_t frame,
                                  const struct register_set *set)
{
    const struct architecture *architecture = set->architecture;
    for (unsigned number = architecture->register_count; number-- > 0;) {
        uint64_t word = 0, slot = frame + (uint64_t)architecture->signal_slots[number] *
                                              architecture->word_bytes;
        if (!memory_range_read(&stack, slot, &word, architecture->word_bytes) ||
            word != register_set_value(set, number))
            return false;
    }
    return true;
}

/* A handler that ran on the thread's own stack has left its frame there. So may an earlier one. */
static bool has_signal_frame(pid_t tid, const struct register_set *set)
{
    uint8_t bytes[SIGNAL_FRAME_REACH_BYTES];
    uint64_t alignment = set->architecture->stack_alignment_bytes;
    uint64_t top = register_set_value(set, set->architecture->sp) & -alignment;
    struct memory_range stack = {
        top - sizeof bytes, bytes,
        process_read_resident(tid, top - sizeof bytes, bytes, sizeof bytes)};
    for (uint64_t frame = stack.address; frame < top; frame += alignment)
        if (frame_holds_registers(stack, frame, set))
            return true;
    return false;
}

static bool may_have_jumped(pid_t tid, const struct register_set *set)
{
    uint8_t bytes[2 * JUMP_REACH_BYTES];
    uint64_t pc = register_set_value(set, set->architecture->pc), start = pc - JUMP_REACH_BYTES;
    size_t length = process_read_resident(tid, start, bytes, sizeof bytes);
    return set->architecture->jumps_to((struct memory_range){start, bytes, length}, pc);
}

/* Whether the first argument is too fitting to be what a handler has left. */
static bool has_confirmed_argument(pid_t tid, const struct caught_call *caught,
                                   const struct task_call *sleep)
{
    const struct register_set *set = &caught->set;
    if (sleep->number == caught->raw.number && sleep->arguments[0] == caught->raw.arguments[0] &&
        sleep->pc == register_set_value(set, set->architecture->pc) &&
        sleep->sp == register_set_value(set, set->architecture->sp))
        return true;
    const char *name = caught->call.name ?: "";
    const char *wanted = g_str_has_prefix(name, "epoll_pwait") ? "anon_inode:[eventpoll]"
                         : g_str_equal(name, "io_uring_enter") ? "anon_inode:[io_uring]"
                                                               : NULL;
    g_autofree char *path = g_strdup_printf("fd/%d", (int)caught->raw.arguments[0]);
    g_autofree char *link = wanted ? procfs_read_link(tid, path) : NULL;
    return link && g_str_equal(link, wanted);
}

/* Every signal since the seize has come to the tracer, so no handler can have followed a transfer
 * that has ended since. */
static bool has_ended_since_seize(const struct caught_call *caught,
                                  const struct call_history *history)
{
    int64_t result = register_set_result(&caught->set);
    return history->transferred_bytes >= 0 && result > 0 &&
           task_read_transferred(history->task) - history->transferred_bytes >= result;
}

static bool was_on_kernel_stack(const struct system_call *call, const struct call_history *history)
{
    return call->name &&
           g_str_equal(history->on_kernel_stack.name, call_family_of(call->name).name);
}

enum evidence evidence_weigh(pid_t tid, const struct caught_call *caught,
                             const struct call_history *history)
{
    if (!caught->is_inferred || caught->is_rewound)
        return EVIDENCE_SURE;
    if (caught->lacks_first_argument)
        return EVIDENCE_DOUBTFUL;
    if (was_on_kernel_stack(&caught->call, history))
        return EVIDENCE_SURE;
    bool is_recent = has_ended_since_seize(caught, history);
    bool is_confirmed = is_recent || has_confirmed_argument(tid, caught, history->last_sleep);
    if (!is_recent && has_signal_frame(tid, &caught->set))
        return is_confirmed ? EVIDENCE_DOUBTFUL : EVIDENCE_OF_HANDLER;
    /* Nothing tells where an alternate signal stack is, so a frame there cannot be looked for. */
    return may_have_jumped(tid, &caught->set) || (!is_confirmed && catches_signals(tid))
               ? EVIDENCE_DOUBTFUL
               : EVIDENCE_SURE;
}
