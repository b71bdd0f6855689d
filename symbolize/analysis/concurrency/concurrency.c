#include "symbolize/analysis/concurrency/concurrency.h"

#include <math.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/concurrency/activity.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/ranks/mpi_calls.h"
#include "symbolize/profile/cpu_limits.h"

/* Clocks can put a target this far above the cores that it has. */
static const double CORE_TOLERANCE = 0.1;
/* A phase this long is measured to within the larger tolerance, though its ends are uncertain. */
static const double PHASE_TICKS = 20;
static const double PHASE_CORE_TOLERANCE = 0.25;

/* A thread begins or ends a sample at work. */
struct event {
    uint64_t time_us;
    uint32_t sample;
    int32_t change; /* 1 or -1 */
};

struct account {
    uint64_t serial_us;
    double cost_us;
};

/* A sample's part of serial_us and cost_us is what they grow by from its beginning to its end. */
struct sweep {
    const struct profile *profile;
    struct concurrency *result;
    const uint64_t *cpu_us; /* these two by sample, while it lasted */
    const uint64_t *core_wait_us;
    struct account *accounts; /* by stack */
    uint64_t now_us;
    unsigned at_work;
    double cpu_rate;
    double core_wait_rate;
    struct account so_far;
};

/* Processes on one host are taken to share their cores. */
static unsigned count_cores(const struct profile *profile, const struct cpu_limits *limits,
                            enum core_limit *limit)
{
    g_autoptr(GHashTable) by_host = g_hash_table_new(NULL, NULL);
    uint64_t total = 0;
    for (uint32_t number = 1; number < profile->threads->len; number++) {
        const struct profile_thread *thread = profile_thread(profile, number);
        const struct profile_process *process = profile_process(profile, thread->process);
        const char *host = thread_recording(profile, number)->start.host;
        unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(by_host, host));
        unsigned cpuset = limits->processes[thread->process].cpuset_cores;
        unsigned cores = MIN(process->cores, cpuset ?: UINT_MAX);
        if (thread->left_out || cores <= known)
            continue;
        total += cores - known;
        *limit = cores == cpuset ? LIMIT_CPUSET : LIMIT_AFFINITY;
        g_hash_table_insert(by_host, (void *)host, GUINT_TO_POINTER(cores));
    }
    return MIN(total, G_MAXINT);
}

static void add_up(struct concurrency *result, const struct profile *profile,
                   const uint8_t *activities)
{
    g_autofree bool *seen = g_new0(bool, profile->threads->len);
    g_autofree struct frame_walk *calls = find_mpi_calls(profile);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        bool in_mpi = calls[sample->stack].stack != 0;
        result->communication_us += in_mpi ? sample->weight_us[MODE_CPU] : 0;
        if (in_mpi || activities[number] == ACTIVITY_SPIN)
            result->spin_us += sample->weight_us[MODE_CPU];
        else
            result->work_us += sample->weight_us[MODE_CPU];
        if (activities[number] == ACTIVITY_WORK)
            result->core_wait_us += sample->weight_us[MODE_WAIT];
        bool counts = !sample->left_out && profile_thread(profile, sample->thread)->tid;
        result->threads += counts && !seen[sample->thread];
        seen[sample->thread] |= counts;
    }
}

static int compare_events(const void *left_pointer, const void *right_pointer)
{
    const struct event *left = left_pointer, *right = right_pointer;
    return COMPARE(left->time_us, right->time_us) ?: left->change - right->change;
}

static GArray *list_events(const struct profile *profile, const uint8_t *activities)
{
    GArray *events = g_array_new(false, false, sizeof(struct event));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct event ends[] = {{sample->time_unix_us, number, 1},
                               {sample->time_unix_us + sample->duration_us, number, -1}};
        if (activities[number] == ACTIVITY_WORK && sample->duration_us > 0)
            g_array_append_vals(events, ends, G_N_ELEMENTS(ends));
    }
    g_array_sort(events, compare_events);
    return events;
}

/* The most cores in use over any long phase that had several threads at work throughout. */
static double busiest_phase(const struct profile *profile, const GArray *events,
                            const uint64_t *cpu_us)
{
    double shortest_us =
        PHASE_TICKS * MAX(profile->totals.duration_us, 1) / MAX(profile->totals.ticks, 1);
    double rate = 0, phase_us = 0, phase_cpu_us = 0, most = 0;
    int at_work = 0;
    for (unsigned index = 0; index + 1 < events->len; index++) {
        const struct event *event = &g_array_index(events, struct event, index);
        uint64_t passed_us = event[1].time_us - event->time_us;
        at_work += event->change;
        rate += (double)event->change * cpu_us[event->sample] /
                profile_sample(profile, event->sample)->duration_us;
        if (passed_us == 0)
            continue;
        phase_us = at_work > 1 ? phase_us + passed_us : 0;
        phase_cpu_us = at_work > 1 ? phase_cpu_us + rate * passed_us : 0;
        if (phase_us >= shortest_us)
            most = MAX(most, phase_cpu_us / phase_us);
    }
    return most;
}

/* The recorded number is the main thread's, which OpenMP and MPI often pin to one core. */
static void choose_core_count(struct concurrency *result, const struct profile *profile,
                              double phase_cores)
{
    double elapsed_us = MAX(result->elapsed_us, 1);
    double used = ceil(fmax((result->work_us + result->spin_us) / elapsed_us - CORE_TOLERANCE,
                            phase_cores - PHASE_CORE_TOLERANCE));
    result->mean_cores = result->elapsed_us ? result->work_us / elapsed_us : 0;
    struct cpu_limits limits;
    cpu_limits_init(&limits, profile);
    result->cores = count_cores(profile, &limits, &result->limit);
    if (result->cores && MIN(used, result->threads) > result->cores) {
        result->cores = (unsigned)MIN(used, result->threads);
        result->limit = LIMIT_AFFINITY;
    }
    result->allowed_cores = cpu_limits_allowed_cores(&limits, profile, result->cores);
    cpu_limits_deinit(&limits);
    if (result->allowed_cores < result->cores) {
        result->cores = (unsigned)ceil(result->allowed_cores);
        result->limit = LIMIT_QUOTA;
    }
    result->width = result->cores ? MIN(result->cores, result->threads) : result->threads;
}

static void pass_time(struct sweep *sweep, uint64_t time_us)
{
    struct concurrency *result = sweep->result;
    uint64_t passed_us = time_us - sweep->now_us;
    sweep->now_us = time_us;
    if (passed_us == 0 || sweep->at_work == 0)
        return;
    g_array_set_size(result->levels, MAX(result->levels->len, sweep->at_work + 1));
    struct concurrency_level *level = concurrency_level(result, sweep->at_work);
    level->elapsed_us += passed_us;
    level->cpu_us += MAX(sweep->cpu_rate, 0) * passed_us;
    level->core_wait_us += MAX(sweep->core_wait_rate, 0) * passed_us;
    if (sweep->at_work == 1)
        sweep->so_far.serial_us += passed_us;
    if (sweep->at_work < result->width)
        sweep->so_far.cost_us += passed_us * (1.0 / sweep->at_work - 1.0 / result->width);
}

static void apply_event(struct sweep *sweep, struct event event)
{
    const struct profile_sample *sample = profile_sample(sweep->profile, event.sample);
    struct account *account = &sweep->accounts[sample->stack];
    double rate = (double)event.change / sample->duration_us;
    pass_time(sweep, event.time_us);
    sweep->at_work += event.change;
    sweep->cpu_rate += rate * sweep->cpu_us[event.sample];
    sweep->core_wait_rate += rate * sweep->core_wait_us[event.sample];
    account->serial_us -= event.change * sweep->so_far.serial_us;
    account->cost_us -= event.change * sweep->so_far.cost_us;
}

static double prominence(struct account account)
{
    return account.serial_us + account.cost_us;
}

/* By function. Free it with g_free. */
static struct bottleneck *add_up_functions(const struct sweep *sweep)
{
    const struct profile *profile = sweep->profile;
    struct bottleneck *rows = g_new0(struct bottleneck, profile->functions->len);
    for (uint32_t stack = 1; stack < profile->stacks->len; stack++) {
        struct account account = sweep->accounts[stack];
        if (prominence(account) <= 0)
            continue;
        uint32_t function = program_function(profile, stack);
        struct bottleneck *row = &rows[function];
        row->function = function;
        row->serial_us += account.serial_us;
        row->cost_us += llround(account.cost_us);
        if (prominence(account) > prominence(sweep->accounts[row->stack]))
            row->stack = stack;
    }
    return rows;
}

static void rank_bottlenecks(const struct sweep *sweep)
{
    struct concurrency *result = sweep->result;
    g_autofree struct bottleneck *rows = add_up_functions(sweep);
    for (uint32_t function = 1; function < sweep->profile->functions->len; function++) {
        struct bottleneck row = rows[function];
        if (row.serial_us || row.cost_us)
            g_array_append_val(result->bottlenecks, row);
        if (row.serial_us > result->most_serial.serial_us)
            result->most_serial = row;
    }
    sort_falling(result->bottlenecks, struct bottleneck, serial_us);
    sort_falling(result->bottlenecks, struct bottleneck, cost_us);
}

/* Threads change state between ticks, so a rare level can seem to have had more CPU time than is
 * possible. */
static void complete_levels(struct concurrency *result)
{
    uint64_t idle_us = result->elapsed_us;
    for (unsigned threads = 1; threads < result->levels->len; threads++) {
        struct concurrency_level *level = concurrency_level(result, threads);
        level->cpu_us = MIN(level->cpu_us, (double)threads * level->elapsed_us);
        idle_us -= MIN(idle_us, level->elapsed_us);
    }
    concurrency_level(result, 0)->elapsed_us = idle_us;
}

void concurrency_init(struct concurrency *result, const struct profile *profile)
{
    *result = (struct concurrency){
        .elapsed_us = profile_elapsed_us(profile),
        .levels = rows_create(sizeof(struct concurrency_level)),
        .bottlenecks = g_array_new(false, false, sizeof(struct bottleneck)),
    };
    g_autofree uint8_t *activities = sample_activities(profile);
    add_up(result, profile, activities);
    g_autoptr(GArray) events = list_events(profile, activities);
    g_autofree uint64_t *cpu_us = cpu_during_samples(profile);
    g_autofree uint64_t *core_wait_us = core_wait_during_samples(profile);
    g_autofree struct account *accounts = g_new0(struct account, profile->stacks->len);
    choose_core_count(result, profile, busiest_phase(profile, events, cpu_us));
    struct sweep sweep = {profile, result, cpu_us, core_wait_us, .accounts = accounts};
    for (unsigned index = 0; index < events->len; index++)
        apply_event(&sweep, g_array_index(events, struct event, index));
    rank_bottlenecks(&sweep);
    result->serial_share = (double)sweep.so_far.serial_us / MAX(result->elapsed_us, 1);
    complete_levels(result);
}

void concurrency_deinit(struct concurrency *concurrency)
{
    g_array_unref(concurrency->levels);
    g_array_unref(concurrency->bottlenecks);
}
