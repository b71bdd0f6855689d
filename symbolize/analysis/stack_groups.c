#include "symbolize/analysis/stack_groups.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/waits/wait_groups.h"

enum priority {
    PRIORITY_SIGNAL,
    PRIORITY_CYCLE,
    PRIORITY_ABSENT, /* a rank that is not in MPI while others are */
    PRIORITY_HOLDER,
    PRIORITY_MPI,
    PRIORITY_RUNNING,
    PRIORITY_DISK,
    PRIORITY_LOCK,
    PRIORITY_BLOCKED,
    PRIORITY_IDLE,
};

/* One step of a stack as it is shown. Without a line, only the address tells two places apart. */
struct step {
    uint64_t before;
    uint64_t what;
    uint64_t where;
    const char *file;
};

/* By location, a number that is the same for locations that are shown alike. */
static uint32_t *classify_locations(const struct profile *profile, struct row_index *steps)
{
    uint32_t *classes = g_new0(uint32_t, profile->locations->len);
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        for (uint32_t index = 0; index < location->frame_count; index++) {
            const struct profile_frame *frame =
                profile_frame(profile, location->first_frame + index);
            struct step step = {classes[number], frame->function, frame->line ?: location->address,
                                frame->file};
            classes[number] = row_index_add(steps, &step);
        }
    }
    return classes;
}

/* The same by stack. */
static uint32_t *classify_stacks(const struct profile *profile)
{
    g_autoptr(GArray) rows = rows_create(sizeof(struct step));
    g_autoptr(RowIndex) steps = row_index_create(rows, sizeof(struct step));
    g_autofree uint32_t *locations = classify_locations(profile, steps);
    uint32_t *classes = g_new0(uint32_t, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++) {
        const struct profile_stack *stack = profile_stack(profile, number);
        struct step step = {classes[stack->caller], locations[stack->location], stack->end, NULL};
        classes[number] = row_index_add(steps, &step);
    }
    return classes;
}

static void note_holders(struct stack_groups *groups, const struct profile *profile)
{
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const struct final_state *waiter = &groups->final_states[thread];
        if (!waiter->holder || waiter->sample->cause != CAUSE_LOCK)
            continue;
        struct lock_role *holder = &groups->roles[waiter->holder];
        holder->lock_waiters++;
        holder->contended_lock = holder->contended_lock ?: waiter->sample->object;
        holder->holds_several |= holder->contended_lock != waiter->sample->object;
    }
}

static void note_cycles(struct stack_groups *groups)
{
    for (uint32_t cycle = 1; cycle < groups->cycles->len; cycle++)
        for (uint32_t thread = lock_cycle(groups, cycle)->first_thread;
             !groups->roles[thread].cycle; thread = groups->final_states[thread].holder)
            groups->roles[thread].cycle = cycle;
}

/* A thread that was just woken from a wait can seem to hold the lock that it waits for. */
static void drop_false_self_holds(struct stack_groups *groups, const struct profile *profile)
{
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        if (groups->final_states[thread].holder == thread && !groups->roles[thread].cycle)
            groups->final_states[thread].holder = 0;
}

static struct frame_walk mpi_call_of(const struct stack_groups *groups, uint32_t thread)
{
    return groups->job.calls[groups->final_states[thread].sample->stack];
}

static enum priority priority_of(const struct stack_groups *groups, uint32_t thread)
{
    static const enum priority by_cause[CAUSE_LIMIT] = {
        [CAUSE_CORE] = PRIORITY_RUNNING, [CAUSE_DISK] = PRIORITY_DISK,
        [CAUSE_LOCK] = PRIORITY_LOCK,    [CAUSE_CONDITION] = PRIORITY_IDLE,
        [CAUSE_SLEEP] = PRIORITY_IDLE,   [CAUSE_POLL] = PRIORITY_IDLE,
        [CAUSE_SIGNAL] = PRIORITY_IDLE,
    };
    const struct lock_role *role = &groups->roles[thread];
    bool in_mpi = mpi_call_of(groups, thread).stack != 0;
    if (thread_took_signal(groups->job.profile, thread))
        return PRIORITY_SIGNAL;
    if (role->cycle)
        return PRIORITY_CYCLE;
    if (groups->any_in_mpi && groups->job.leads[thread] && !in_mpi)
        return PRIORITY_ABSENT;
    if (role->lock_waiters)
        return PRIORITY_HOLDER;
    if (in_mpi)
        return PRIORITY_MPI;
    const struct profile_sample *sample = groups->final_states[thread].sample;
    enum priority priority = by_cause[sample->cause] ?: PRIORITY_BLOCKED;
    return priority == PRIORITY_IDLE && !sample->is_idle ? PRIORITY_BLOCKED : priority;
}

/* MPI waits by spinning, so ranks that wait in one call are each seen somewhere else inside it. */
static struct stack_group new_group(const struct stack_groups *groups, const uint32_t *classes,
                                    uint32_t thread)
{
    const struct profile *profile = groups->job.profile;
    const struct profile_sample *sample = groups->final_states[thread].sample;
    struct frame_walk call = mpi_call_of(groups, thread);
    struct stack_group group = {.stack = sample->stack, .priority = PRIORITY_IDLE};
    if (thread_took_signal(profile, thread))
        group.signal = process_core_file(profile, thread_process(profile, thread))->signal;
    if (call.stack && !group.signal) {
        group.mpi_function = profile_frame(profile, call.frame)->function;
        group.stack_class = classes[profile_stack(profile, call.stack)->caller];
    } else {
        group.stack_class = classes[sample->stack];
        group.wchan = sample->wchan;
        group.call = sample->call;
        group.state = sample->state;
        group.cause = sample->cause;
    }
    return group;
}

static void merge_threads(struct stack_groups *groups, const struct profile *profile)
{
    g_autofree uint32_t *classes = classify_stacks(profile);
    g_autoptr(RowIndex) index =
        row_index_create(groups->groups, offsetof(struct stack_group, stack));
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        if (!groups->final_states[thread].selected)
            continue;
        struct stack_group first = new_group(groups, classes, thread);
        struct stack_group *group = row_index_get(index, &first);
        group->threads = group->threads ?: g_array_new(false, false, sizeof thread);
        g_array_append_val(group->threads, thread);
        group->priority = MIN(group->priority, priority_of(groups, thread));
        group->differs_in_mpi |= classes[group->stack] != classes[first.stack];
        if (group->differs_in_mpi)
            group->stack = groups->job.calls[group->stack].stack;
    }
}

static int compare_threads(const void *left_pointer, const void *right_pointer, void *context)
{
    const struct stack_groups *groups = context;
    uint32_t left = *(const uint32_t *)left_pointer, right = *(const uint32_t *)right_pointer;
    const struct profile_thread *left_row = profile_thread(groups->job.profile, left);
    const struct profile_thread *right_row = profile_thread(groups->job.profile, right);
    return COMPARE(left_row->process, right_row->process)
               ?: COMPARE(awaited_object(groups->final_states[left].sample),
                          awaited_object(groups->final_states[right].sample))
                  ?: COMPARE(left_row->tid, right_row->tid);
}

/* At equal priority the smaller group comes first, as the many are likely to wait for the few. */
static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct stack_group *left = left_pointer, *right = right_pointer;
    return COMPARE(left->priority, right->priority)
               ?: COMPARE(left->threads->len, right->threads->len)
                  ?: COMPARE(group_thread(left, 0), group_thread(right, 0));
}

void stack_groups_init(struct stack_groups *groups, const struct profile *profile)
{
    groups->final_states = find_final_states(profile);
    groups->roles = g_new0(struct lock_role, profile->threads->len);
    groups->cycles = lock_cycles_find(profile, groups->final_states);
    groups->groups = rows_create(sizeof(struct stack_group));
    job_init(&groups->job, profile);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        groups->any_in_mpi |=
            groups->final_states[thread].selected && mpi_call_of(groups, thread).stack;
    note_cycles(groups);
    drop_false_self_holds(groups, profile);
    note_holders(groups, profile);
    merge_threads(groups, profile);
    qsort(stack_group(groups, 1), groups->groups->len - 1, sizeof(struct stack_group),
          compare_groups);
    for (uint32_t number = 1; number < groups->groups->len; number++)
        g_array_sort_with_data(stack_group(groups, number)->threads, compare_threads, groups);
}

void stack_groups_deinit(struct stack_groups *groups)
{
    for (uint32_t number = 1; number < groups->groups->len; number++)
        g_array_unref(stack_group(groups, number)->threads);
    g_array_unref(groups->groups);
    g_array_unref(groups->cycles);
    job_deinit(&groups->job);
    g_free(groups->roles);
    g_free(groups->final_states);
}
