#include "symbolize/profile/kernel_time.h"

#include "symbolize/profile/kernel_counts.h"
#include "symbolize/profile/kernel_frames.h"

/* The kernel counts in steps of 10 ms, and only for the threads that were seen. */
static const double MIN_COUNTED_US = 200000;
static const double MIN_COUNTED_SHARE = 0.8;
/* The most of the counted time that may lie in records which an end of the range cuts through. */
static const double MAX_CUT_SHARE = 0.25;
/* Of CPU time, as for clearing a huge page. */
static const double LONGEST_FAULT_US = 500;

enum {
    HAS_KEPT_SAMPLES = 1,
    HAS_LEFT_OUT_SAMPLES = 2,
};

struct usage_sum {
    double user_us, kernel_us, cut_us, minor_faults, major_faults;
    bool follows_slice;
};

bool knows_kernel_time(const struct profile *profile)
{
    for (uint32_t number = 1; number < profile->recordings->len; number++)
        if (!profile_recording(profile, number)->start.has_accounts)
            return false;
    return true;
}

/* By process. Free it with g_free. */
static uint8_t *find_kept_processes(const struct profile *profile)
{
    uint8_t *flags = g_new0(uint8_t, profile->processes->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        flags[profile_thread(profile, sample->thread)->process] |=
            sample->left_out ? HAS_LEFT_OUT_SAMPLES : HAS_KEPT_SAMPLES;
    }
    return flags;
}

static struct usage_sum add_up_usage(const struct profile *profile)
{
    g_autofree uint8_t *flags = find_kept_processes(profile);
    const GArray *rows = profile->usages;
    struct usage_sum sum = {.follows_slice = rows->len > 0};
    for (unsigned index = 0; index < rows->len; index++) {
        const struct usage_row *row = &g_array_index(rows, struct usage_row, index);
        const struct record_process_cpu *counts = &row->counts;
        if (flags[counts->process] == HAS_LEFT_OUT_SAMPLES)
            continue;
        double share = share_in_range(profile, row->span);
        sum.follows_slice &= !(flags[counts->process] & HAS_LEFT_OUT_SAMPLES);
        sum.user_us += share * (double)counts->user_us;
        sum.kernel_us += share * (double)counts->kernel_us;
        sum.cut_us += share < 1 ? share * (double)(counts->user_us + counts->kernel_us) : 0;
        sum.minor_faults += share * (double)counts->minor_faults;
        sum.major_faults += share * (double)counts->major_faults;
    }
    sum.follows_slice &= sum.cut_us <= MAX_CUT_SHARE * (sum.user_us + sum.kernel_us);
    return sum;
}

static struct usage_sum add_up_samples(const struct profile *profile)
{
    struct usage_sum sum = {0};
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        if (is_in_kernel(profile, sample))
            sum.kernel_us += (double)sample->weight_us[MODE_CPU];
        else if (profile_stack(profile, sample->stack)->location != PROFILE_UNSAMPLED)
            sum.user_us += (double)sample->weight_us[MODE_CPU];
    }
    return sum;
}

static bool has_hidden_faults(const struct profile *profile)
{
    for (uint32_t number = 1; number < profile->processes->len; number++)
        if (profile_process(profile, number)->architecture == ARCHITECTURE_AARCH64)
            return true;
    return false;
}

static uint64_t measure_unseen_faults(const struct profile *profile, const struct kernel_time *time)
{
    if (!time->is_counted || !has_hidden_faults(profile))
        return 0;
    struct usage_sum seen = add_up_samples(profile);
    double cpu_us = (double)(time->user_us + time->kernel_us);
    double unseen_us =
        (double)time->kernel_us - cpu_us * seen.kernel_us / MAX(seen.user_us + seen.kernel_us, 1);
    double faults = (double)time->minor_faults + (double)time->major_faults;
    return seen.user_us > 0 && unseen_us > 0 && unseen_us <= faults * LONGEST_FAULT_US
               ? whole_count(unseen_us)
               : 0;
}

struct kernel_time kernel_time_measure(const struct profile *profile)
{
    uint64_t cpu_us = profile_weight_us(profile, &(struct selection){MODE_CPU});
    struct usage_sum sum = add_up_usage(profile);
    struct kernel_time time = {.has_faults = sum.follows_slice && knows_kernel_time(profile)};
    if (time.has_faults) {
        time.minor_faults = whole_count(sum.minor_faults);
        time.major_faults = whole_count(sum.major_faults);
        time.is_counted =
            sum.user_us + sum.kernel_us >= MAX(MIN_COUNTED_US, MIN_COUNTED_SHARE * (double)cpu_us);
    }
    if (!time.is_counted)
        sum = add_up_samples(profile);
    if (sum.user_us + sum.kernel_us == 0)
        return time;
    double kernel_share = sum.kernel_us / (sum.user_us + sum.kernel_us);
    time.kernel_us = MIN(whole_count(kernel_share * (double)cpu_us), cpu_us);
    time.user_us = cpu_us - time.kernel_us;
    time.unseen_fault_us = measure_unseen_faults(profile, &time);
    return time;
}
