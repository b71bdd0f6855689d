#include "symbolize/views/findings/kernel.h"

#include <math.h>

#include "symbolize/analysis/hot_spots.h"
#include "symbolize/profile/kernel_counts.h"
#include "symbolize/profile/kernel_time.h"
#include "symbolize/views/phrases.h"

/* Of the CPU time, or for a wait of the elapsed time. */
static const double NOTABLE_FAULT_SHARE = 0.05;
/* Of the time in which the machine's cores had work. It is counted in steps of 10 ms. */
static const double NOTABLE_STEAL_SHARE = 0.05;
static const double NOTABLE_STEAL_US = 100000;

static void add_unseen_faults(const struct view_request *request, const struct kernel_time *time)
{
    double share = (double)time->unseen_fault_us / (double)MAX(time->user_us + time->kernel_us, 1);
    if (share < NOTABLE_FAULT_SHARE || hardly_ran(request->profile))
        return;
    document_add_fact(
        request->document, "Faults",
        "there were %s minor and %s major page faults, and the kernel took %s of the "
        "CPU time outside system calls; on AArch64 that counts as the own time of the "
        "code that faulted, unless recorded with --kernel",
        figure_count(time->minor_faults).text, figure_count(time->major_faults).text,
        figure_share(share).text);
}

void add_fault_finding(const struct view_request *request)
{
    const struct profile *profile = request->profile;
    struct fault_time total = fault_time_measure(profile);
    double share = (double)total.cpu_us /
                   (double)MAX(profile_weight_us(profile, &(struct selection){MODE_CPU}), 1);
    bool works = share >= NOTABLE_FAULT_SHARE && !hardly_ran(profile);
    bool waits =
        (double)total.blocked_us > NOTABLE_FAULT_SHARE * (double)profile_elapsed_us(profile);
    struct kernel_time time = kernel_time_measure(profile);
    if (!works && !waits) {
        add_unseen_faults(request, &time);
        return;
    }
    document_add_fact(request->document, "Faults", "page faults");
    if (works)
        document_append(request->document, " took %s of the CPU time%s", figure_share(share).text,
                        waits ? " and" : "");
    if (waits)
        document_append(request->document, " blocked threads for %s",
                        figure_us(total.blocked_us).text);
    document_append(request->document, ", most of all in %s%s",
                    site_name(request, total.worst_stack),
                    site_position(request, total.worst_stack));
    if (time.has_faults)
        document_append(request->document, "; there were %s minor and %s major ones",
                        figure_count(time.minor_faults).text, figure_count(time.major_faults).text);
}

void add_quota_finding(const struct view_request *request)
{
    struct cpu_limits limits;
    cpu_limits_init(&limits, request->profile);
    const struct quota_use *use = notable_throttler(&limits);
    if (use)
        document_add_fact(
            request->document, "Quota",
            "cgroup %s may use %.2f cores, and was throttled in %s of %s periods, for %s; that is "
            "%s threads waited for a core",
            use->path, use->cores, figure_count(whole_count(use->throttled_periods)).text,
            figure_count(whole_count(use->periods)).text,
            figure_us(whole_count(use->throttled_us)).text,
            waits_for_quota(request->profile) ? "why" : "one reason why");
    if (use && limits.throttler_count > 1)
        document_append(request->document, "; %u cgroups were throttled", limits.throttler_count);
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
        FIELD(TIME, "cpu_us"),
        FIELD(TIME, "user_us"),
        FIELD(TIME, "kernel_us"),
        FIELD(FLAG, "counted"),
        FIELD(REAL, "minor_faults"),
        FIELD(REAL, "major_faults"),
        {0},
    };
    struct kernel_time time = kernel_time_measure(request->profile);
    table_add_row(document_add_table(request->document, "totals", columns),
                  {profile_weight_us(request->profile, &(struct selection){MODE_CPU})},
                  {time.user_us}, {time.kernel_us}, {time.is_counted},
                  {.real = time.has_faults ? (double)time.minor_faults : NAN},
                  {.real = time.has_faults ? (double)time.major_faults : NAN});
}

const char *describe_cores_at_work(const struct view_request *request,
                                   const struct concurrency *run)
{
    struct document *document = request->document;
    if (run->limit == LIMIT_QUOTA)
        return document_printf(document, "%.2f of %.2f cores (its cgroup's quota)", run->mean_cores,
                               run->allowed_cores);
    if (!run->cores)
        return document_printf(document, "%.2f cores", run->mean_cores);
    return document_printf(document, "%.2f of %s%s", run->mean_cores,
                           counted(document, run->cores, "core"),
                           run->limit == LIMIT_CPUSET ? " (its cpuset)" : "");
}
