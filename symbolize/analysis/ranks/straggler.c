#include "symbolize/analysis/ranks/straggler.h"

#include <math.h>

#include "symbolize/analysis/order.h"

static const double LEAST_WORK_RATIO = 1.2;
static const double LEAST_WAITED_SHARE = 0.05;

static const double STANDARD_DEVIATIONS = 4;
static const double EDGE_TICKS = 2;

/* A time at which the straggler began or ended a sample. */
struct mark {
    uint64_t time_us;
    int64_t entered;  /* other ranks that entered MPI since the last mark, less those that left */
    double waited_us; /* by all of them, up to here */
};

double work_noise_us(const struct job *job, const struct rank *one, const struct rank *other)
{
    uint32_t recording = profile_process(job->profile, one->process)->recording;
    double interval_us =
        (double)profile_recording(job->profile, recording)->start.interval_ns / 1e3;
    return STANDARD_DEVIATIONS * sqrt(one->variance_us2 + other->variance_us2) +
           EDGE_TICKS * interval_us + fmax(one->unknown_us, other->unknown_us);
}

static void find_candidate(struct straggler *straggler, const struct job *job)
{
    g_autoptr(GArray) order = g_array_remove_index(g_array_copy(job->ranks), 0);
    sort_rising(order, struct rank, compared.work_us);
    const struct rank *most = &g_array_index(order, struct rank, order->len - 1);
    const struct rank *typical = &g_array_index(order, struct rank, (order->len - 2) / 2);
    double most_us = (double)most->compared.work_us, typical_us = (double)typical->compared.work_us;
    straggler->typical_work_us = typical->compared.work_us;
    if (most_us >= LEAST_WORK_RATIO * typical_us &&
        most_us - typical_us > work_noise_us(job, most, typical))
        straggler->row = most->row;
}

static bool is_work_of(const struct job *job, const struct profile_sample *sample, uint32_t row)
{
    return job_leader_of(job, sample) == row && !job->calls[sample->stack].stack;
}

/* The last mark is later than any sample. */
static GArray *list_marks(const struct job *job, uint32_t row)
{
    GArray *marks = g_array_new(false, false, sizeof(struct mark));
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        struct mark ends[] = {{.time_us = sample->time_unix_us},
                              {.time_us = sample->time_unix_us + sample->duration_us}};
        if (is_work_of(job, sample, row))
            g_array_append_vals(marks, ends, G_N_ELEMENTS(ends));
    }
    g_array_append_vals(marks, &(struct mark){.time_us = UINT64_MAX}, 1);
    sort_rising(marks, struct mark, time_us);
    return marks;
}

static struct mark *mark_from(GArray *marks, uint64_t time_us)
{
    unsigned low = 0, high = marks->len - 1;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(marks, struct mark, middle).time_us < time_us)
            low = middle + 1;
        else
            high = middle;
    }
    return &g_array_index(marks, struct mark, low);
}

static void note_change(const struct job *job, GArray *marks, uint64_t time_us, int change)
{
    time_us = CLAMP(time_us, job->from_unix_us, job->to_unix_us);
    struct mark *mark = mark_from(marks, time_us);
    mark->entered += change;
    mark->waited_us += change * (double)(mark->time_us - time_us);
}

static void add_up_waiting(const struct job *job, uint32_t row, GArray *marks)
{
    for (uint32_t number = 1; number < job->profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint32_t leader = job_leader_of(job, sample);
        if (!leader || leader == row || !job->calls[sample->stack].stack)
            continue;
        note_change(job, marks, sample->time_unix_us, 1);
        note_change(job, marks, sample->time_unix_us + sample->duration_us, -1);
    }
    int64_t waiting = 0;
    for (unsigned index = 1; index < marks->len; index++) {
        struct mark *mark = &g_array_index(marks, struct mark, index);
        const struct mark *previous = mark - 1;
        waiting += previous->entered;
        mark->waited_us +=
            previous->waited_us + (double)waiting * (double)(mark->time_us - previous->time_us);
    }
}

static int compare_delays(const void *left_pointer, const void *right_pointer)
{
    const struct delay *left = left_pointer, *right = right_pointer;
    return DESCENDING(left->waited_us, right->waited_us);
}

static void list_delays(struct straggler *straggler, const struct job *job)
{
    const struct profile *profile = job->profile;
    g_autoptr(GArray) marks = list_marks(job, straggler->row);
    add_up_waiting(job, straggler->row, marks);
    g_autofree struct delay *delays = g_new0(struct delay, profile->functions->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (!is_work_of(job, sample, straggler->row))
            continue;
        double waited_us = mark_from(marks, sample->time_unix_us + sample->duration_us)->waited_us -
                           mark_from(marks, sample->time_unix_us)->waited_us;
        waited_us /= job_size(job) - 1;
        uint32_t function = charged_function(profile, job->calls, sample->stack);
        delays[function] =
            (struct delay){function, sample->stack, delays[function].waited_us + waited_us};
        straggler->waited_us += waited_us;
    }
    for (uint32_t function = 1; function < profile->functions->len; function++)
        if (delays[function].waited_us >= 1)
            g_array_append_val(straggler->delays, delays[function]);
    g_array_sort(straggler->delays, compare_delays);
}

void straggler_init(struct straggler *straggler, const struct job *job)
{
    *straggler = (struct straggler){.delays = g_array_new(false, false, sizeof(struct delay))};
    if (job_size(job) < 2 || !job->overlaps)
        return;
    find_candidate(straggler, job);
    if (straggler->row)
        list_delays(straggler, job);
    if (straggler->delays->len == 0 ||
        straggler->waited_us < LEAST_WAITED_SHARE * (double)(job->to_unix_us - job->from_unix_us)) {
        straggler->row = 0;
        g_array_set_size(straggler->delays, 0);
    }
}

void straggler_deinit(struct straggler *straggler)
{
    g_array_unref(straggler->delays);
}
