#include "symbolize/views/kernel_findings.h"

#include <math.h>

#include "lib/base/figure.h"
#include "symbolize/profile/cpu_limits.h"
#include "symbolize/profile/kernel_counts.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/kernel_time.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/views/findings.h"
#include "symbolize/views/lines/annotation.h"
#include "symbolize/views/wait_summary.h"

/* Of the CPU time, or for a wait of the elapsed time. */
static const double NOTABLE_FAULT_SHARE = 0.05;
/* Of the time in which the machine's cores had work. It is counted in steps of 10 ms. */
static const double NOTABLE_STEAL_SHARE = 0.05;
static const double NOTABLE_STEAL_US = 100000;
/* Of a cgroup's periods. */
static const double NOTABLE_THROTTLED_SHARE = 0.01;
static const double MOST = 0.5;

struct fault_time {
    uint64_t cpu_us;
    uint64_t blocked_us;
};

static struct fault_time time_in_faults(const struct profile *profile,
                                        const struct profile_sample *sample)
{
    if (!is_in_page_fault(profile, sample->stack))
        return (struct fault_time){0};
    return (struct fault_time){sample->weight_us[MODE_CPU],
                               sample->cause == CAUSE_CORE ? 0 : sample->weight_us[MODE_WAIT]};
}

/* A stack at the program's line with the most time in faults. */
static uint32_t find_worst_fault(const struct profile *profile)
{
    g_autofree uint64_t *by_function = g_new0(uint64_t, profile->functions->len);
    g_autofree uint64_t *by_frame = g_new0(uint64_t, profile->frames->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, profile->frames->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct fault_time time = time_in_faults(profile, sample);
        if (time.cpu_us + time.blocked_us == 0)
            continue;
        uint32_t frame = program_frame(profile, sample->stack);
        by_function[profile_frame(profile, frame)->function] += time.cpu_us + time.blocked_us;
        by_frame[frame] += time.cpu_us + time.blocked_us;
        stacks[frame] = sample->stack;
    }
    uint32_t worst = 0;
    for (uint32_t frame = 1; frame < profile->frames->len; frame++) {
        uint64_t own_us = by_function[profile_frame(profile, frame)->function];
        uint64_t worst_us = by_function[profile_frame(profile, worst)->function];
        if (own_us > worst_us || (own_us == worst_us && by_frame[frame] > by_frame[worst]))
            worst = frame;
    }
    return stacks[worst];
}

static void append_fault_site(GString *text, const struct view_request *request)
{
    const struct profile *profile = request->profile;
    uint32_t stack = find_worst_fault(profile);
    g_autofree char *name = site_name(profile, stack, !request->options->style.full_names);
    const struct profile_frame *frame = profile_frame(profile, program_frame(profile, stack));
    g_string_append_printf(text, ", most of all in %s", name);
    if (frame->line)
        g_string_append_printf(text, " at %s", position_text(request, frame->file, frame->line));
}

void add_fault_finding(const struct view_request *request)
{
    const struct profile *profile = request->profile;
    struct fault_time total = {0};
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        struct fault_time time = time_in_faults(profile, profile_sample(profile, number));
        total.cpu_us += time.cpu_us;
        total.blocked_us += time.blocked_us;
    }
    double share = (double)total.cpu_us /
                   (double)MAX(profile_weight_us(profile, &(struct selection){MODE_CPU}), 1);
    bool works = share >= NOTABLE_FAULT_SHARE && !hardly_ran(profile);
    bool waits =
        (double)total.blocked_us > NOTABLE_FAULT_SHARE * (double)profile_elapsed_us(profile);
    if (!works && !waits)
        return;
    g_autoptr(GString) text = g_string_new("page faults");
    if (works)
        g_string_append_printf(text, " took %s of the CPU time%s", figure_share(share).text,
                               waits ? " and" : "");
    if (waits)
        g_string_append_printf(text, " blocked threads for %s", figure_us(total.blocked_us).text);
    append_fault_site(text, request);
    struct kernel_time time = kernel_time_measure(profile);
    if (time.has_faults)
        g_string_append_printf(text, "; there were %s minor and %s major ones",
                               figure_count(time.minor_faults).text,
                               figure_count(time.major_faults).text);
    document_add_fact(request->document, "Faults", "%s", text->str);
}

static const struct quota_use *notable_throttler(const struct cpu_limits *limits)
{
    const struct quota_use *use = limits->throttler;
    return use && use->throttled_periods >= NOTABLE_THROTTLED_SHARE * use->periods ? use : NULL;
}

/* Throttled time is added up over the cores and waiting over the threads, so with many threads
 * the waiting is far longer. Then it is enough that the cgroup was throttled most of the time. */
static bool explains_waiting(const struct profile *profile, const struct quota_use *use)
{
    double core_wait_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        core_wait_us += sample->cause == CAUSE_CORE ? (double)sample->weight_us[MODE_WAIT] : 0;
    }
    return use && core_wait_us > 0 &&
           (use->throttled_us >= MOST * core_wait_us ||
            (use->throttled_periods >= MOST * use->periods &&
             use->throttled_us >= MOST * use->span_us));
}

bool waits_for_quota(const struct profile *profile)
{
    struct cpu_limits limits;
    cpu_limits_init(&limits, profile);
    bool explains = explains_waiting(profile, notable_throttler(&limits));
    cpu_limits_deinit(&limits);
    return explains;
}

void add_quota_finding(const struct view_request *request)
{
    struct cpu_limits limits;
    cpu_limits_init(&limits, request->profile);
    const struct quota_use *use = notable_throttler(&limits);
    const char *others = limits.throttler_count > 1
                             ? document_printf(request->document, "; %u cgroups were throttled",
                                               limits.throttler_count)
                             : "";
    if (use)
        document_add_fact(
            request->document, "Quota",
            "cgroup %s may use %.2f cores, and was throttled in %s of %s periods, for %s; that is "
            "%s threads waited for a core%s",
            use->path, use->cores, figure_count(whole_count(use->throttled_periods)).text,
            figure_count(whole_count(use->periods)).text,
            figure_us(whole_count(use->throttled_us)).text,
            explains_waiting(request->profile, use) ? "why" : "one reason why", others);
    cpu_limits_deinit(&limits);
}

void add_steal_finding(const struct view_request *request)
{
    struct steal_time time = steal_time_measure(request->profile);
    if (time.steal_us < MAX(NOTABLE_STEAL_US, NOTABLE_STEAL_SHARE * (time.steal_us + time.busy_us)))
        return;
    document_add_fact(request->document, "Steal",
                      "the host took %s from this virtual machine's cores, %s of the time in which "
                      "they had work",
                      figure_us(whole_count(time.steal_us)).text,
                      figure_share(time.steal_us / (time.steal_us + time.busy_us)).text);
}

void add_kernel_time(const struct view_request *request)
{
    struct kernel_time time = kernel_time_measure(request->profile);
    double cpu_us = (double)(time.user_us + time.kernel_us);
    if (cpu_us > 0 && knows_kernel_time(request->profile))
        document_add_fact(
            request->document, "Of that", "%s user (%s) and %s kernel (%s), by %s",
            figure_us(time.user_us).text, figure_share((double)time.user_us / cpu_us).text,
            figure_us(time.kernel_us).text, figure_share((double)time.kernel_us / cpu_us).text,
            time.is_counted ? "the kernel's counts" : "the samples");
}

void add_kernel_time_table(const struct view_request *request)
{
    static const struct column columns[] = {
        {NOT_IN_TEXT, COLUMN_TIME, "cpu_us"},
        {NOT_IN_TEXT, COLUMN_TIME, "user_us"},
        {NOT_IN_TEXT, COLUMN_TIME, "kernel_us"},
        {NOT_IN_TEXT, COLUMN_FLAG, "counted"},
        {NOT_IN_TEXT, COLUMN_REAL, "minor_faults"},
        {NOT_IN_TEXT, COLUMN_REAL, "major_faults"},
        {0},
    };
    struct kernel_time time = kernel_time_measure(request->profile);
    union cell cells[] = {
        {profile_weight_us(request->profile, &(struct selection){MODE_CPU})},
        {time.user_us},
        {time.kernel_us},
        {time.is_counted},
        {.real = time.has_faults ? (double)time.minor_faults : NAN},
        {.real = time.has_faults ? (double)time.major_faults : NAN},
    };
    table_add_row(document_add_table(request->document, "totals", columns), (struct row_shape){0},
                  cells);
}

const char *describe_cores_at_work(const struct view_request *request,
                                   const struct concurrency *run)
{
    struct document *document = request->document;
    const char *plural = run->cores == 1 ? "" : "s";
    if (run->limit == LIMIT_QUOTA)
        return document_printf(document, "%.2f of %.2f cores (its cgroup's quota)", run->mean_cores,
                               run->allowed_cores);
    if (!run->cores)
        return document_printf(document, "%.2f cores", run->mean_cores);
    return document_printf(document, "%.2f of %u core%s%s", run->mean_cores, run->cores, plural,
                           run->limit == LIMIT_CPUSET ? " (its cpuset)" : "");
}
