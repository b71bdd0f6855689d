#include "cli/record_summary.h"

#include <inttypes.h>
#include <math.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/output_name.h"
#include "cli/record_hottest.h"
#include "lib/base/figure.h"
#include "lib/base/printable.h"
#include "lib/base/resources.h"

enum {
    NOTABLE_DROPPED_TICKS = 10,
    SHORTEST_IDLE_US = 20000, /* in less, the clocks of a busy target may not have moved */
};

static const double NOTABLE_DROPPED_SHARE = 0.02;

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static bool is_idle(const struct sampling_totals *totals)
{
    return totals->duration_us >= SHORTEST_IDLE_US &&
           (double)totals->cpu_us < IDLE_CPU_SHARE * (double)totals->duration_us;
}

static void tell_fate(const char *name, const struct sampler_status *status)
{
    if (status->fate == FATE_TERMINATED)
        message("the duration is up; ended %s with SIGTERM", name);
    else if (status->fate == FATE_KILLED)
        message("the duration is up; %s outlasted SIGTERM by %d s, and was ended with SIGKILL",
                name, SAMPLER_GRACE_SECONDS);
    else if (status->fate == FATE_OUT_OF_REACH)
        message("the duration is up, but %s now runs as another user and cannot be ended; it is "
                "process %d",
                name, status->command_pid);
    else if (status->fate == FATE_LEFT_RUNNING)
        message("%s is left running as process %d", name, status->command_pid);
}

static void tell_survivors(const struct survivors *survivors)
{
    if (survivors->count > 0)
        message("%u of its descendants %s still running:", survivors->count,
                survivors->count == 1 ? "is" : "are");
    for (unsigned index = 0; index < MIN(survivors->count, SAMPLER_MAX_SURVIVORS); index++)
        message_detail("process %d, %s", survivors->pids[index], survivors->names[index]);
    if (survivors->count > SAMPLER_MAX_SURVIVORS)
        message_detail("and %u more", survivors->count - SAMPLER_MAX_SURVIVORS);
}

static void explain_no_samples(const struct sampler_status *status,
                               const struct sampling_totals *totals)
{
    double seconds = (double)totals->duration_us / 1e6;
    if (status->paused && seconds == 0)
        message("no samples: %s while the recording was still paused",
                status->end_reason == END_TARGET_EXITED ? "the target exited" : "the end came");
    else if (status->end_reason == END_TARGET_EXITED)
        message("no samples: the target exited after %.1f ms, before it could be sampled; "
                "give it more to do, or raise -F",
                seconds * 1000);
    else if (totals->ticks > 0 && totals->processes == 0)
        message("no samples: no process came in %.1f s", seconds);
    else if (totals->ticks > 0)
        message("no samples: no thread could be stopped safely in %.1f ms (-v says why)",
                seconds * 1000);
    else
        message("no samples: the recording ended after %.1f ms, before any could be taken",
                seconds * 1000);
}

void record_summary_warn_of_shortfall(const struct sampler_shortfall *shortfall,
                                      const struct sampling_totals *totals, const char *advice)
{
    if (shortfall->lacked_descriptors)
        message("some processes were left out, since each takes an open file; raise the hard limit "
                "of those (ulimit -Hn)");
    if (shortfall->hidden_processes > 0)
        message("%u of the control group's processes could not be seen: " HIDDEN_PROCESSES_CAUSE,
                shortfall->hidden_processes);
    if (shortfall->stopper_errno || shortfall->lacked_timer)
        message("threads were stopped from another core, which overrates short system calls, since "
                "the tracer could not start one of its own on each: %s",
                shortfall->stopper_errno ? resources_start_failure(shortfall->stopper_errno)
                                         : NO_TIMER_CAUSE);
    if (shortfall->transfers_abandoned > 0)
        message("%" PRIu64
                " transfer%s still blocked at the end returned early, with the true count",
                shortfall->transfers_abandoned, plural(shortfall->transfers_abandoned));
    if (totals->cost.unrepaired_calls > 0)
        message("%" PRIu64 " system call%s may have returned early because of a stop, and %s not "
                "repaired%s",
                totals->cost.unrepaired_calls, plural(totals->cost.unrepaired_calls),
                totals->cost.unrepaired_calls == 1 ? "was" : "were", advice);
}

static void tell_shortfall(const struct record_options *options,
                           const struct sampler_shortfall *shortfall,
                           const struct sampling_totals *totals)
{
    double planned = (double)MAX(totals->ticks + totals->dropped_ticks, 1);
    double over_budget = (double)shortfall->ticks_over_budget / planned;
    double unread = (double)shortfall->ticks_unread / planned;
    if (over_budget >= NOTABLE_DROPPED_SHARE &&
        shortfall->ticks_over_budget >= NOTABLE_DROPPED_TICKS)
        message("%.0f%% of the ticks were dropped to keep the overhead within %g%%; the weights "
                "stay true (see --max-overhead)",
                floor(100 * over_budget), 100 * options->sampler.max_overhead);
    if (unread >= NOTABLE_DROPPED_SHARE)
        message(
            "%.0f%% of the ticks were dropped while stopframe was suspended or could not keep up",
            floor(100 * unread));
    record_summary_warn_of_shortfall(shortfall, totals, " (-v names them)");
}

void record_summary_warn(const struct record_options *options, const struct sampler_status *status,
                         const struct profile_builder *builder, bool closed)
{
    struct sampling_totals totals = profile_builder_totals(builder);
    bool exited_in_pause = status->paused && !closed && status->end_reason == END_TARGET_EXITED;
    if (exited_in_pause && totals.ticks > 0)
        message("the target exited while the recording was paused");
    if (options->sampler.command)
        tell_fate(options->sampler.command[0], status);
    else if (status->end_reason == END_TARGET_EXITED && !exited_in_pause && !options->quiet)
        message("the target has exited");
    tell_survivors(&status->survivors);
    if (status->waited_for_children && is_idle(&totals) && !options->quiet)
        message("the target waited for its children, which --no-children leaves out");
    tell_shortfall(options, &status->shortfall, &totals);
    if (closed && totals.samples == 0)
        message("no samples: none could be written");
    else if (totals.stops == 0 && totals.whole_stacks == 0 && !status->lost_access)
        explain_no_samples(status, &totals);
    if (status->lost_access)
        message("stacks are missing, because %s", status->lost_access);
}

void record_summary_suggest(const char *output, const char *pattern, const char *report_options)
{
    g_autofree char *quoted = shell_word(output);
    g_autofree char *of_all_ranks = output_name_wildcard(pattern, false);
    if (of_all_ranks)
        message_detail("next: stopframe report%s %s", report_options, of_all_ranks);
    else if (g_str_equal(output, DEFAULT_RECORDING))
        message_detail("next: stopframe report%s", report_options);
    else if (g_file_test(output, G_FILE_TEST_IS_REGULAR))
        message_detail("next: stopframe report%s %s%s", report_options, *output == '-' ? "./" : "",
                       quoted);
}

static char *describe_files(const struct record_options *options, uint64_t files)
{
    if (!options->store.rotation_us)
        return g_strdup(g_str_equal(options->output, "-") ? "standard output" : options->output);
    if (options->store.keep && options->store.keep < files)
        return g_strdup_printf("%" PRIu64 " files, and kept the last %u", files,
                               options->store.keep);
    return g_strdup_printf("%" PRIu64 " file%s", files, plural(files));
}

static void suggest_report(const struct record_options *options)
{
    g_autofree char *series = rotated_files_pattern(options->output);
    g_autofree char *of_all_ranks = output_name_wildcard(options->output_pattern, true);
    if (!options->store.rotation_us)
        record_summary_suggest(options->output, options->output_pattern, "");
    else if (of_all_ranks)
        message_detail("next: stopframe report %s", of_all_ranks);
    else
        message_detail("next: stopframe report %s%s", *options->output == '-' ? "./" : "", series);
}

/* Free it with g_free. */
static char *describe_tasks(const struct sampling_totals *totals)
{
    if (totals->processes < 2)
        return g_strdup_printf("%" PRIu64 " thread%s", totals->threads, plural(totals->threads));
    if (totals->threads <= totals->processes)
        return g_strdup_printf("%" PRIu64 " processes", totals->processes);
    return g_strdup_printf("%" PRIu64 " threads of %" PRIu64 " processes", totals->threads,
                           totals->processes);
}

void record_summary_print(const struct record_options *options, struct profile_builder *builder,
                          struct store_status stored)
{
    struct sampling_totals totals = profile_builder_totals(builder);
    if (totals.samples == 0)
        return;
    double seconds = (double)MAX(totals.duration_us, 1) / 1e6;
    double rate = (double)totals.ticks / MAX(seconds, (double)totals.interval_ns / 1e9);
    g_autofree char *size = g_format_size(stored.bytes);
    g_autofree char *files = describe_files(options, stored.files);
    g_autofree char *tasks = describe_tasks(&totals);
    message("%" PRIu64 " sample%s of %s in %.2f s at %.*f Hz; wrote %s to %s", totals.samples,
            plural(totals.samples), tasks, seconds, rate < 10 ? 2 : 0, rate, size, files);
    if (totals.stops > 0)
        message_detail("pause: median %.0f us, worst %.0f us; overhead %.2f%%",
                       (double)totals.median_pause_ns / 1e3, (double)totals.worst_pause_ns / 1e3,
                       100 * totals.overhead);
    else
        message_detail("pause: none, as no thread had to be stopped");
    if (totals.cost.repaired_calls > 0)
        message_detail("repaired: %" PRIu64 " system call%s that a stop had disturbed",
                       totals.cost.repaired_calls, plural(totals.cost.repaired_calls));
    message_detail("profiler: %.1f%% of one core",
                   (double)totals.cost.profiler_cpu_us / 1e4 / seconds);
    if (is_idle(&totals)) {
        message_detail("whole stacks: %s of the samples",
                       figure_share((double)totals.whole_stacks / (double)totals.samples).text);
        message_detail("the target was mostly waiting: it used %.1f ms of CPU time",
                       (double)totals.cpu_us / 1e3);
    } else {
        record_hottest_print(builder);
    }
    suggest_report(options);
}
