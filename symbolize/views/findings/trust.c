#include "symbolize/views/findings/trust.h"

#include "lib/base/figure.h"
#include "lib/base/labels.h"
#include "symbolize/analysis/margin.h"
#include "symbolize/analysis/times.h"
#include "symbolize/profile/final_states.h"
#include "symbolize/views/findings/legacy_trust.h"
#include "symbolize/views/phrases.h"

enum {
    MAX_MODULES_NAMED = 3,
    FEW_SAMPLES = 100,
};

/* A gap that has less of the time than this is not worth a line. */
static const double NOTABLE_SHARE = 0.01;
/* Every thread's first stop is from another core. */
static const double NOTABLE_REMOTE_SHARE = 0.05;

static double share_of_total(const struct view_request *request, uint64_t weight_us)
{
    return (double)weight_us / call_node(request->tree, 0)->total_us;
}

static void add_samples(const struct view_request *request)
{
    const struct sampling_totals *totals = &request->profile->totals;
    g_autoptr(GString) text = g_string_new(figure_count(totals->samples).text);
    if (totals->duration_us)
        g_string_append_printf(text, " at %.1f Hz", totals->ticks * 1e6 / totals->duration_us);
    if (totals->interval_ns)
        g_string_append_printf(text, " (%.6g asked)", 1e9 / totals->interval_ns);
    if (totals->dropped_ticks)
        g_string_append_printf(text, ", %s dropped",
                               counted(request->document, totals->dropped_ticks, "tick"));
    document_add_fact(request->document, "Samples", "%s", text->str);
}

static void add_pauses(const struct view_request *request)
{
    const struct sampling_totals *totals = &request->profile->totals;
    if (totals->stops == 0) {
        document_add_fact(request->document, "Pauses", "none: no thread had to be stopped");
        return;
    }
    document_add_fact(request->document, "Pauses", "median %s, worst %s; overhead %.2f%%",
                      figure_ns(totals->median_pause_ns).text,
                      figure_ns(totals->worst_pause_ns).text, 100 * totals->overhead);
}

/* Of the CPU time. */
static double remote_share(const struct profile *profile)
{
    uint64_t cpu_us = 0, remote_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        cpu_us += sample->weight_us[MODE_CPU];
        remote_us += sample->is_remote ? sample->weight_us[MODE_CPU] : 0;
    }
    return (double)remote_us / MAX(cpu_us, 1);
}

static void add_remote_stops(const struct view_request *request)
{
    double share = remote_share(request->profile);
    if (share >= NOTABLE_REMOTE_SHARE)
        document_add_fact(request->document, "Stops",
                          "from another core for %s of the CPU time; the totals are still exact",
                          figure_share(share).text);
}

/* Such as "app (1234) and 2 more threads". NULL if there is none. */
static char *name_backed_off(const struct profile *profile)
{
    const struct profile_thread *first = NULL;
    uint64_t count = 0;
    for (uint32_t number = 1; number < profile->threads->len; number++) {
        const struct profile_thread *thread = profile_thread(profile, number);
        if (thread->backed_off && !thread->left_out && count++ == 0)
            first = thread;
    }
    if (count <= 1)
        return first ? g_strdup_printf("%s (%u)", first->name, first->tid) : NULL;
    return g_strdup_printf("%s (%u) and %s more", first->name, first->tid,
                           figure_count(count - 1).text);
}

static void add_backed_off(const struct view_request *request)
{
    g_autofree char *names = name_backed_off(request->profile);
    if (names)
        document_add_fact(
            request->document, "Backed off",
            "from %s, as stops would disturb system calls; the totals are still exact (see CAVEATS "
            "in stopframe-record(1))",
            names);
}

static void add_disturbed_calls(const struct view_request *request)
{
    const struct record_cost *cost = &request->profile->totals.cost;
    if (cost->unrepaired_calls)
        document_add_fact(request->document, "Calls",
                          "%s of the target's system calls returned early because of a stop",
                          figure_count(cost->unrepaired_calls).text);
}

static uint64_t weight_of_label(const struct call_tree *tree, uint32_t function)
{
    uint64_t weight_us = 0;
    for (uint32_t node = 1; node < tree->nodes->len; node++)
        weight_us +=
            call_node(tree, node)->function == function ? call_node(tree, node)->total_us : 0;
    return weight_us;
}

static void add_stacks(const struct view_request *request)
{
    const struct sampling_totals *totals = &request->profile->totals;
    uint64_t cut_us = weight_of_label(request->tree, PROFILE_TRUNCATED);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s whole",
                    figure_share((double)totals->whole_stacks / totals->samples).text);
    if (cut_us)
        g_string_append_printf(text, "; %s of the %s is under " LABEL_TRUNCATED,
                               figure_share(share_of_total(request, cut_us)).text,
                               mode_title(request->selection->mode));
    document_add_fact(request->document, "Stacks", "%s", text->str);
}

static void add_unsampled(const struct view_request *request)
{
    uint64_t weight_us = weight_of_label(request->tree, PROFILE_UNSAMPLED);
    enum time_mode mode = request->selection->mode;
    if (weight_us && share_of_total(request, weight_us) >= NOTABLE_SHARE)
        document_add_fact(request->document, "Unsampled",
                          "%s of the %s is in threads that were never seen %s",
                          figure_share(share_of_total(request, weight_us)).text, mode_title(mode),
                          mode == MODE_CPU ? "running" : "in that state");
}

static bool lacks_names(const struct view_request *request, const struct code_time *time)
{
    return share_of_total(request, time->unnamed_us) >= NOTABLE_SHARE;
}

static uint64_t weight_without_names(const struct view_request *request)
{
    g_autoptr(GArray) ranking = module_times(request->tree);
    uint64_t unnamed_us = 0;
    for (unsigned rank = 0; rank < ranking->len; rank++)
        unnamed_us += code_time(ranking, rank)->unnamed_us;
    return unnamed_us;
}

static void add_names(const struct view_request *request)
{
    struct document *document = request->document;
    g_autoptr(GArray) ranking = module_times(request->tree);
    g_autoptr(GPtrArray) nameless = g_ptr_array_new();
    g_autoptr(GPtrArray) lineless = g_ptr_array_new();
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct code_time *time = code_time(ranking, rank);
        if (lacks_names(request, time))
            g_ptr_array_add(nameless, (void *)time->name);
        if (time->module && time->module->kind == MODULE_FILE && !time->module->has_debug_info &&
            share_of_total(request, time->self_us) >= NOTABLE_SHARE)
            g_ptr_array_add(lineless, (void *)time->name);
    }
    if (nameless->len > 0)
        document_add_fact(document, "No names", "for %s of the %s, in %s",
                          figure_share(share_of_total(request, weight_without_names(request))).text,
                          mode_title(request->selection->mode), list_names(document, nameless));
    if (lineless->len > 0)
        document_add_fact(document, "No lines", "no debug info was found for %s",
                          list_names(document, lineless));
}

void add_wanted_debug_files(const struct view_request *request)
{
    g_autoptr(GArray) ranking = module_times(request->tree);
    unsigned count = 0;
    for (unsigned rank = 0; rank < ranking->len && count < MAX_MODULES_NAMED; rank++) {
        const struct code_time *time = code_time(ranking, rank);
        if (!time->module || !time->module->wanted_debug_file || !lacks_names(request, time))
            continue;
        document_add_text(request->document, BLOCK_NOTE, "%s would be named by %s", time->name,
                          time->module->wanted_debug_file);
        count++;
    }
}

/* CPU time is measured by the running samples alone. In the other modes a tick counts once, because
 * its threads are hardly independent. */
static uint64_t count_independent_samples(const struct view_request *request)
{
    const struct profile *profile = request->profile;
    if (request->selection->mode != MODE_CPU)
        return (uint64_t)((double)profile->totals.ticks *
                          MIN(1, (double)profile_elapsed_us(profile) /
                                     MAX(profile->totals.duration_us, 1)));
    uint64_t count = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        count += sample->state == THREAD_RUNNING && !sample->waits_for_core &&
                 stack_has_code(profile, sample->stack) &&
                 (sample->weight_us[MODE_CPU] || sample->weight_us[MODE_WALL]);
    }
    return count;
}

static void append_gap(GString *text, const struct view_request *request, uint64_t weight_us,
                       const char *what)
{
    if (share_of_total(request, weight_us) >= NOTABLE_SHARE)
        g_string_append_printf(text, "; %s of the time %s",
                               figure_share(share_of_total(request, weight_us)).text, what);
}

/* A thread that makes a system call while an interrupt is on its way stops in that call. */
static void append_remote_stops(GString *text, const struct profile *profile)
{
    double share = remote_share(profile);
    if (share >= NOTABLE_REMOTE_SHARE)
        g_string_append_printf(
            text,
            "; %s of the time was sampled by stops from another core, which can overrate short "
            "system calls",
            figure_share(share).text);
}

void add_trust_finding(const struct view_request *request)
{
    uint64_t count = count_independent_samples(request);
    const char *noun = request->selection->mode == MODE_CPU ? "running sample" : "tick";
    g_autoptr(GString) text = g_string_new(counted(request->document, count, noun));
    if (count < FEW_SAMPLES)
        g_string_append(text, ", too few for exact shares: record for longer or raise -F");
    else
        g_string_append_printf(text, "; shares are %s%.1f points",
                               request->options->style.unicode ? "±" : "+/-",
                               100 * share_margin((double)count));
    append_gap(text, request, weight_of_label(request->tree, PROFILE_TRUNCATED),
               "has truncated stacks");
    append_gap(text, request, weight_of_label(request->tree, PROFILE_UNSAMPLED),
               request->selection->mode == MODE_CPU ? "is in threads never seen running"
                                                    : "has no sample");
    append_gap(text, request, weight_without_names(request), "is in functions without names");
    g_autofree char *backed_off = name_backed_off(request->profile);
    if (backed_off)
        g_string_append_printf(text, "; %s had fewer stops, to avoid disturbing system calls",
                               backed_off);
    if (request->selection->mode == MODE_CPU) {
        append_remote_stops(text, request->profile);
        append_legacy_warning(text, request->profile, count);
    }
    document_add_fact(request->document, "Trust", "%s", text->str);
}

void add_trust(const struct view_request *request)
{
    document_add_text(request->document, BLOCK_TITLE, "Sampling");
    if (request->profile->totals.samples == 0) {
        g_autofree char *reason = explain_empty(request->profile, request->selection);
        document_add_fact(request->document, "Samples", "%s", reason);
        return;
    }
    add_samples(request);
    add_stacks(request);
    add_pauses(request);
    add_remote_stops(request);
    add_backed_off(request);
    add_disturbed_calls(request);
    add_unsampled(request);
    add_names(request);
    add_wanted_debug_files(request);
}
