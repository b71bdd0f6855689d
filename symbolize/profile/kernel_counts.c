#include "symbolize/profile/kernel_counts.h"

#include <math.h>

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"

struct kernel_counts *kernel_counts_create(void)
{
    struct kernel_counts counts = {
        .usages = g_array_new(false, false, sizeof(struct usage_row)),
        .cgroups = g_array_new(false, false, sizeof(struct cgroup_row)),
        .quotas = g_array_new(false, false, sizeof(struct quota_row)),
        .steals = g_array_new(false, false, sizeof(struct steal_row)),
    };
    return g_memdup2(&counts, sizeof counts);
}

void kernel_counts_destroy(struct kernel_counts *counts)
{
    g_array_unref(counts->usages);
    g_array_unref(counts->cgroups);
    g_array_unref(counts->quotas);
    g_array_unref(counts->steals);
    g_free(counts);
}

static struct counted_span span_until_now(const struct profile *profile, uint64_t span_us)
{
    return (struct counted_span){profile->recordings->len - 1, profile->counts->clock_us, span_us};
}

/* A process that has used no time has no record, but every round of them ends with a cost. */
static void add_usage(struct profile *profile, struct record_process_cpu usage)
{
    struct kernel_counts *counts = profile->counts;
    usage.process += counts->processes_before;
    struct usage_row row = {span_until_now(profile, counts->clock_us - counts->cost_at_us), usage};
    if (profile_recording(profile, row.span.recording)->start.has_accounts)
        rows_append(counts->usages, &row);
}

static void add_cgroup(struct profile *profile, struct record_cgroup cgroup)
{
    cgroup.process += profile->counts->processes_before;
    cgroup.path = text_pool_add(profile->texts, cgroup.path);
    rows_append(profile->counts->cgroups, &(struct cgroup_row){span_until_now(profile, 0), cgroup});
}

static void add_quota(struct profile *profile, struct record_quota quota)
{
    quota.path = text_pool_add(profile->texts, quota.path);
    rows_append(profile->counts->quotas,
                &(struct quota_row){span_until_now(profile, quota.span_us), quota});
}

void kernel_counts_add(struct profile *profile, const struct record *record)
{
    struct kernel_counts *counts = profile->counts;
    switch (record->type) {
    case RECORD_START:
        counts->processes_before = profile->processes->len - 1;
        counts->clock_us = counts->cost_at_us = 0;
        break;
    case RECORD_TICK:
        counts->clock_us += record->tick.elapsed_us;
        break;
    case RECORD_COST:
        counts->cost_at_us = counts->clock_us;
        break;
    case RECORD_PROCESS_CPU:
        add_usage(profile, record->process_cpu);
        break;
    case RECORD_CGROUP:
        add_cgroup(profile, record->cgroup);
        break;
    case RECORD_QUOTA:
        add_quota(profile, record->quota);
        break;
    case RECORD_STEAL:
        rows_append(counts->steals, &(struct steal_row){
                                        span_until_now(profile, record->steal.span_us),
                                        record->steal,
                                    });
        break;
    default:
        break;
    }
}

double share_in_range(const struct profile *profile, struct counted_span span)
{
    const struct profile_recording *recording = profile_recording(profile, span.recording);
    uint64_t from_us = recording->skipped_us, to_us = from_us + recording->duration_us;
    if (span.span_us == 0)
        return span.end_us <= to_us && (span.end_us > from_us || from_us == 0);
    uint64_t start_us = MAX(span.end_us - MIN(span.span_us, span.end_us), from_us);
    uint64_t end_us = MIN(span.end_us, to_us);
    return end_us > start_us ? (double)(end_us - start_us) / (double)span.span_us : 0;
}

uint64_t whole_count(double count)
{
    return llround(MIN(count, 0x1p62));
}
