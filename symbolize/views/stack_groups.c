#include "symbolize/views/stack_groups.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/waits/wait_groups.h"

#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))

enum place {
    PLACE_CYCLE,
    PLACE_ABSENT, /* a rank that is not in MPI while others are */
    PLACE_HOLDER,
    PLACE_MPI,
    PLACE_RUNNING,
    PLACE_DISK,
    PLACE_LOCK,
    PLACE_BLOCKED,
    PLACE_IDLE,
};

static const char *const activities[CAUSE_LIMIT] = {
    [CAUSE_CORE] = "waiting for a core",
    [CAUSE_LOCK] = "waiting for a lock",
    [CAUSE_CONDITION] = "waiting on a condition",
    [CAUSE_JOIN] = "joining a thread",
    [CAUSE_FILE] = "waiting on a file",
    [CAUSE_PIPE] = "waiting on a pipe",
    [CAUSE_SOCKET] = "waiting on a socket",
    [CAUSE_SLEEP] = "sleeping",
    [CAUSE_POLL] = "waiting for events",
    [CAUSE_CHILD] = "waiting for a child",
    [CAUSE_DISK] = "in an uninterruptible wait",
    [CAUSE_SIGNAL] = "waiting for a signal",
    [CAUSE_STOPPED] = "stopped",
    [CAUSE_OTHER] = "waiting",
};

/* One step of a stack as it is shown. Without a line, only the address tells two places apart. */
struct step {
    uint64_t before;
    uint64_t what;
    uint64_t where;
    const char *file;
};

/* By location. */
static uint32_t *liken_locations(const struct profile *profile, struct row_index *steps)
{
    uint32_t *likeness = g_new0(uint32_t, profile->locations->len);
    for (uint32_t number = 1; number < profile->locations->len; number++) {
        const struct profile_location *location = profile_location(profile, number);
        for (uint32_t index = 0; index < location->frame_count; index++) {
            const struct profile_frame *frame =
                profile_frame(profile, location->first_frame + index);
            struct step step = {likeness[number], frame->function, frame->line ?: location->address,
                                frame->file};
            likeness[number] = row_index_add(steps, &step);
        }
    }
    return likeness;
}

/* By stack. */
static uint32_t *liken_stacks(const struct profile *profile)
{
    g_autoptr(GArray) rows = rows_create(sizeof(struct step));
    struct row_index *steps = row_index_create(rows, sizeof(struct step));
    g_autofree uint32_t *locations = liken_locations(profile, steps);
    uint32_t *likeness = g_new0(uint32_t, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++) {
        const struct profile_stack *stack = profile_stack(profile, number);
        struct step step = {likeness[stack->caller], locations[stack->location], stack->end, NULL};
        likeness[number] = row_index_add(steps, &step);
    }
    row_index_destroy(steps);
    return likeness;
}

static void note_holders(struct stack_groups *groups, const struct profile *profile)
{
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const struct sighting *waiter = &groups->sightings[thread];
        if (!waiter->holder || waiter->sample->cause != CAUSE_LOCK)
            continue;
        struct standing *holder = &groups->standings[waiter->holder];
        holder->lock_waiters++;
        holder->contended_lock = holder->contended_lock ?: waiter->sample->object;
        holder->holds_several |= holder->contended_lock != waiter->sample->object;
    }
}

static void note_cycles(struct stack_groups *groups)
{
    for (uint32_t cycle = 1; cycle < groups->cycles->len; cycle++)
        for (uint32_t thread = lock_cycle(groups, cycle)->first_thread;
             !groups->standings[thread].cycle; thread = groups->sightings[thread].holder)
            groups->standings[thread].cycle = cycle;
}

/* A thread that was just woken from a wait can seem to hold the lock that it waits for. */
static void doubt_own_holds(struct stack_groups *groups, const struct profile *profile)
{
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        if (groups->sightings[thread].holder == thread && !groups->standings[thread].cycle)
            groups->sightings[thread].holder = 0;
}

static struct frame_walk mpi_call_of(const struct stack_groups *groups, uint32_t thread)
{
    return groups->job.calls[groups->sightings[thread].sample->stack];
}

static enum place place_of(const struct stack_groups *groups, uint32_t thread)
{
    static const enum place by_cause[CAUSE_LIMIT] = {
        [CAUSE_CORE] = PLACE_RUNNING,   [CAUSE_DISK] = PLACE_DISK,  [CAUSE_LOCK] = PLACE_LOCK,
        [CAUSE_CONDITION] = PLACE_IDLE, [CAUSE_SLEEP] = PLACE_IDLE, [CAUSE_POLL] = PLACE_IDLE,
        [CAUSE_SIGNAL] = PLACE_IDLE,
    };
    const struct standing *standing = &groups->standings[thread];
    bool in_mpi = mpi_call_of(groups, thread).stack != 0;
    if (standing->cycle)
        return PLACE_CYCLE;
    if (groups->any_in_mpi && groups->job.leads[thread] && !in_mpi)
        return PLACE_ABSENT;
    if (standing->lock_waiters)
        return PLACE_HOLDER;
    return in_mpi ? PLACE_MPI : by_cause[groups->sightings[thread].sample->cause] ?: PLACE_BLOCKED;
}

/* MPI waits by spinning, so ranks that wait in one call are each seen somewhere else inside it. */
static struct stack_group new_group(const struct stack_groups *groups, const uint32_t *likeness,
                                    uint32_t thread)
{
    const struct profile *profile = groups->job.profile;
    const struct profile_sample *sample = groups->sightings[thread].sample;
    struct frame_walk call = mpi_call_of(groups, thread);
    struct stack_group group = {.stack = sample->stack, .place = PLACE_IDLE};
    if (call.stack) {
        group.mpi_function = profile_frame(profile, call.frame)->function;
        group.likeness = likeness[profile_stack(profile, call.stack)->caller];
    } else {
        group.likeness = likeness[sample->stack];
        group.wchan = sample->wchan;
        group.call = sample->call;
        group.state = sample->state;
        group.cause = sample->cause;
    }
    return group;
}

static void merge_threads(struct stack_groups *groups, const struct profile *profile)
{
    g_autofree uint32_t *likeness = liken_stacks(profile);
    struct row_index *index = row_index_create(groups->groups, offsetof(struct stack_group, stack));
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        if (!groups->sightings[thread].selected)
            continue;
        struct stack_group first = new_group(groups, likeness, thread);
        struct stack_group *group = stack_group(groups, row_index_add(index, &first));
        group->threads = group->threads ?: g_array_new(false, false, sizeof thread);
        g_array_append_val(group->threads, thread);
        group->place = MIN(group->place, place_of(groups, thread));
        group->differs_in_mpi |= likeness[group->stack] != likeness[first.stack];
        if (group->differs_in_mpi)
            group->stack = groups->job.calls[group->stack].stack;
    }
    row_index_destroy(index);
}

static void note_ranks(struct stack_groups *groups, const struct profile *profile)
{
    job_init(&groups->job, profile);
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        groups->any_in_mpi |=
            groups->sightings[thread].selected && mpi_call_of(groups, thread).stack;
}

struct order {
    const struct profile *profile;
    const struct sighting *sightings;
};

static int compare_threads(const void *left_pointer, const void *right_pointer, void *context)
{
    const struct order *order = context;
    uint32_t left = *(const uint32_t *)left_pointer, right = *(const uint32_t *)right_pointer;
    const struct profile_thread *left_row = profile_thread(order->profile, left);
    const struct profile_thread *right_row = profile_thread(order->profile, right);
    return COMPARE(left_row->process, right_row->process)
               ?: COMPARE(awaited_object(order->sightings[left].sample),
                          awaited_object(order->sightings[right].sample))
                  ?: COMPARE(left_row->tid, right_row->tid);
}

/* Among equals the odd one out comes first: it is what the many are waiting for. */
static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct stack_group *left = left_pointer, *right = right_pointer;
    return COMPARE(left->place, right->place)
               ?: COMPARE(left->threads->len, right->threads->len)
                  ?: COMPARE(group_thread(left, 0), group_thread(right, 0));
}

void stack_groups_init(struct stack_groups *groups, const struct profile *profile)
{
    groups->sightings = moment_sightings(profile);
    groups->standings = g_new0(struct standing, profile->threads->len);
    groups->cycles = lock_cycles_find(profile, groups->sightings);
    groups->groups = rows_create(sizeof(struct stack_group));
    note_ranks(groups, profile);
    note_cycles(groups);
    doubt_own_holds(groups, profile);
    note_holders(groups, profile);
    merge_threads(groups, profile);
    qsort(stack_group(groups, 1), groups->groups->len - 1, sizeof(struct stack_group),
          compare_groups);
    for (uint32_t number = 1; number < groups->groups->len; number++)
        g_array_sort_with_data(stack_group(groups, number)->threads, compare_threads,
                               &(struct order){profile, groups->sightings});
}

void stack_groups_deinit(struct stack_groups *groups)
{
    for (uint32_t number = 1; number < groups->groups->len; number++)
        g_array_unref(stack_group(groups, number)->threads);
    g_array_unref(groups->groups);
    g_array_unref(groups->cycles);
    job_deinit(&groups->job);
    g_free(groups->standings);
    g_free(groups->sightings);
}

const char *group_activity(const struct stack_groups *groups, const struct stack_group *group,
                           struct document *document)
{
    const struct profile *profile = groups->job.profile;
    if (group->mpi_function)
        return document_printf(document, "in %s",
                               mpi_call_name(profile, groups->job.calls[group->stack].frame).text);
    return group->state == THREAD_RUNNING ? "running" : activities[group->cause];
}
