#include "symbolize/views/findings.h"

#include "lib/base/figure.h"
#include "symbolize/analysis/concurrency/concurrency.h"
#include "symbolize/profile/lock_cycles.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/views/kernel_findings.h"
#include "symbolize/views/rank_findings.h"
#include "symbolize/views/trust.h"
#include "symbolize/views/wait_summary.h"

enum {
    MAX_FUNCTIONS = 3,
    MAX_CALLS = 2,
};

static const double HARDLY_ANY_OF_A_CORE = 0.05;
/* Of the elapsed time for a wait, and else of the total. */
static const double NOTABLE_SHARE = 0.05;
static const double NOTABLE_CALL_SHARE = 0.2;
static const double NOTABLE_SERIAL_SHARE = 0.1;

bool hardly_ran(const struct profile *profile)
{
    double cpu_us = (double)profile_weight_us(profile, &(struct selection){MODE_CPU});
    return cpu_us < HARDLY_ANY_OF_A_CORE * (double)profile_elapsed_us(profile) &&
           cpu_us < HARDLY_ANY_OF_A_CORE *
                        (double)profile_weight_us(profile, &(struct selection){MODE_WAIT});
}

static void append_site(GString *text, const struct view_request *request, uint32_t stack)
{
    g_autofree char *name = site_name(request->profile, stack, !request->options->style.full_names);
    g_string_append_printf(text, " in %s", name);
}

/* The index of the largest, or 0 if all are 0. */
static uint32_t find_largest(const uint64_t *weights, uint32_t count)
{
    uint32_t largest = 0;
    for (uint32_t index = 1; index < count; index++)
        largest = weights[index] > weights[largest] ? index : largest;
    return largest;
}

static void append_calls(GString *text, const struct view_request *request)
{
    const struct profile *profile = request->profile;
    g_autofree uint64_t *weights = g_new0(uint64_t, profile->calls->len);
    for (uint32_t number = 1; number < profile->samples->len; number++)
        weights[profile_sample(profile, number)->call] +=
            profile_sample(profile, number)->weight_us[MODE_CPU];
    double total_us = (double)request->document->total_us,
           share = 1 - (double)weights[0] / total_us;
    if (request->selection->mode != MODE_CPU || share < NOTABLE_CALL_SHARE)
        return;
    weights[0] = 0;
    g_string_append_printf(text, "; %s is inside system calls, most of all",
                           figure_share(share).text);
    for (uint32_t rank = 0, call;
         rank < MAX_CALLS && (call = find_largest(weights, profile->calls->len)); rank++) {
        if (rank == 0 || (double)weights[call] / total_us >= NOTABLE_SHARE)
            g_string_append_printf(text, "%s %s", rank ? " and" : "", profile_call(profile, call));
        weights[call] = 0;
    }
}

/* What the C library does for a function counts for that function here, and what MPI does counts
 * for the call to it. */
static void add_hottest(const struct view_request *request)
{
    const struct profile *profile = request->profile;
    g_autofree uint64_t *weights = g_new0(uint64_t, profile->functions->len);
    g_autofree uint32_t *stacks = g_new0(uint32_t, profile->functions->len);
    g_autofree struct frame_walk *calls = find_mpi_calls(profile);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t weight_us = sample_weight_us(sample, request->selection);
        uint32_t function = weight_us ? charged_function(profile, calls, sample->stack) : 0;
        weights[function] += weight_us;
        stacks[function] = sample->stack;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t rank = 0; rank < MAX_FUNCTIONS; rank++) {
        uint32_t function = find_largest(weights, profile->functions->len);
        double share = (double)weights[function] / (double)request->document->total_us;
        if (rank > 0 && share < NOTABLE_SHARE)
            break;
        g_string_append_printf(text, "%s%s", rank ? ", " : "", figure_share(share).text);
        if (rank == 0)
            g_string_append_printf(text, " of the %s is", mode_title(request->selection->mode));
        uint32_t call = calls[stacks[function]].frame;
        if (call)
            g_string_append_printf(text, " in %s", mpi_call_name(profile, call).text);
        else
            append_site(text, request, stacks[function]);
        weights[function] = 0;
    }
    append_calls(text, request);
    document_add_fact(request->document, "Hottest", "%s", text->str);
}

/* Of those with waits; the first where none ran. */
static uint32_t busiest_thread(const struct profile *profile)
{
    g_autofree uint64_t *weights = g_new0(uint64_t, profile->threads->len);
    g_autofree bool *waited = g_new0(bool, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        weights[sample->thread] += sample->weight_us[MODE_CPU];
        waited[sample->thread] |= sample->weight_us[MODE_WAIT] > 0;
    }
    for (uint32_t thread = 1; thread < profile->threads->len; thread++)
        weights[thread] = waited[thread] ? weights[thread] + 1 : 0;
    return find_largest(weights, profile->threads->len);
}

static struct wait_group longest_of(const GArray *groups)
{
    struct wait_group longest = {0};
    for (unsigned rank = 0; rank < groups->len; rank++)
        longest = wait_group(groups, rank)->time_us > longest.time_us ? *wait_group(groups, rank)
                                                                      : longest;
    return longest;
}

/* Replaces a cause by its worst object, if that has a good part of it. */
static void narrow_to_object(const struct profile *profile, struct census *census, uint32_t thread,
                             struct wait_group *wait)
{
    g_autoptr(GArray) objects = wait_groups(profile, census, WAITS_BY_OBJECT, thread);
    for (unsigned rank = 0; rank < objects->len; rank++) {
        const struct wait_group *group = wait_group(objects, rank);
        if (group->cause == wait->cause && group->idle == wait->idle &&
            group->time_us >= wait->time_us / 3) {
            *wait = *group;
            return;
        }
    }
}

/* What held threads up, if anything did for long. Else what the busiest thread waited for, which
 * says more than a pool that had nothing to do. */
static struct wait_group find_worst_wait(const struct profile *profile, struct census *census)
{
    g_autoptr(GArray) causes = wait_groups(profile, census, WAITS_BY_CAUSE, 0);
    double notable_us = NOTABLE_SHARE * (double)profile_elapsed_us(profile);
    struct wait_group worst = causes->len ? *wait_group(causes, 0) : (struct wait_group){0};
    uint32_t thread = 0;
    if (causes->len && (worst.idle || (double)worst.time_us < notable_us ||
                        (worst.cause == CAUSE_CORE && hardly_ran(profile)))) {
        thread = busiest_thread(profile);
        g_autoptr(GArray) own = wait_groups(profile, census, WAITS_BY_CAUSE, thread);
        worst = longest_of(own);
    }
    if ((double)worst.time_us < notable_us && !hardly_ran(profile))
        return (struct wait_group){0};
    narrow_to_object(profile, census, thread, &worst);
    return worst;
}

/* NULL if no lock was waited for as an object, or its holders are too much work to find. */
static char *worst_contest(const struct profile *profile, struct census *census, bool brief)
{
    struct contention contention;
    if (!contention_init(&contention, profile, census, NULL))
        return NULL;
    bool found = contention.contests->len > 1 && contest_at(&contention, 1)->cause == CAUSE_LOCK;
    char *verdict = found ? contest_verdict(&contention, 1, brief) : NULL;
    contention_deinit(&contention);
    return verdict;
}

static void add_worst_wait(const struct view_request *request)
{
    const struct profile *profile = request->profile;
    bool brief = !request->options->style.full_names;
    struct census *census = census_create(profile);
    struct wait_group worst = find_worst_wait(profile, census);
    g_autofree char *verdict =
        worst.cause == CAUSE_LOCK ? worst_contest(profile, census, brief) : NULL;
    if (!verdict && worst.time_us)
        verdict = wait_verdict(profile, census, &worst, brief);
    bool is_throttled = verdict && worst.cause == CAUSE_CORE && waits_for_quota(profile);
    document_add_fact(request->document, "Worst wait", "%s%s",
                      verdict ?: "none that held a thread up for long",
                      is_throttled ? ", because of a cgroup's quota" : "");
    census_destroy(census);
}

void add_deadlock_finding(const struct view_request *request)
{
    g_autofree struct sighting *sightings = moment_sightings(request->profile);
    g_autoptr(GArray) cycles = lock_cycles_find(request->profile, sightings);
    uint32_t threads = 0;
    for (uint32_t number = 1; number < cycles->len; number++)
        threads += g_array_index(cycles, struct lock_cycle, number).length;
    if (threads > 0)
        document_add_fact(request->document, "Deadlock",
                          "%u %s at the end of the recording; see --view stacks", threads,
                          threads == 1 ? "thread waits for itself" : "threads wait for each other");
}

static void add_parallelism(const struct view_request *request)
{
    struct concurrency *concurrency = concurrency_measure(request->profile);
    g_autoptr(GString) text = g_string_new(NULL);
    if (concurrency->threads == 1)
        g_string_append(text, "one thread; ");
    g_string_append_printf(text, "%s at work on average",
                           describe_cores_at_work(request, concurrency));
    if (concurrency->width > 1 && concurrency->serial_share >= NOTABLE_SERIAL_SHARE &&
        concurrency->most_serial.stack) {
        g_string_append_printf(text, "; one thread worked alone for %s of the time, most of all",
                               figure_share(concurrency->serial_share).text);
        append_site(text, request, concurrency->most_serial.stack);
    }
    if ((double)concurrency->spin_us >= NOTABLE_SHARE * (double)concurrency->work_us &&
        concurrency->spin_us)
        g_string_append_printf(text, "; %s more went to %s", figure_us(concurrency->spin_us).text,
                               concurrency->communication_us > concurrency->spin_us / 2
                                   ? "communication"
                                   : "spinning");
    document_add_fact(request->document, "Parallel", "%s", text->str);
    concurrency_destroy(concurrency);
}

static bool add_waiting_trust(const struct view_request *request, GError **error)
{
    struct view_request waiting = *request;
    waiting.selection = &(struct selection){MODE_WAIT};
    struct call_tree *tree =
        call_tree_create(request->profile, waiting.selection, TREE_BY_WEIGHT, error);
    waiting.tree = tree;
    if (tree)
        add_trust_finding(&waiting);
    call_tree_destroy(tree);
    return tree != NULL;
}

bool add_findings(const struct view_request *request, GError **error)
{
    const struct profile *profile = request->profile;
    bool has_weight = request->document->total_us > 0;
    bool has_time = profile_weight_us(profile, &(struct selection){MODE_WALL}) > 0;
    add_deadlock_finding(request);
    add_job_findings(request);
    if (request->selection->mode == MODE_CPU && hardly_ran(profile)) {
        add_fault_finding(request);
        add_worst_wait(request);
        add_quota_finding(request);
        return add_waiting_trust(request, error);
    }
    if (has_weight)
        add_hottest(request);
    add_fault_finding(request);
    if (has_time) {
        add_worst_wait(request);
        add_quota_finding(request);
        add_steal_finding(request);
        add_parallelism(request);
    }
    if (has_weight)
        add_trust_finding(request);
    return true;
}
