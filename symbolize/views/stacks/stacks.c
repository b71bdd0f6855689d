/* Every thread's stack at one moment, in words. */
#include <string.h>
#include <time.h>

#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/waits/wait_groups.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/peers.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/views/findings/requests.h"
#include "symbolize/views/id_lists.h"
#include "symbolize/views/phrases.h"
#include "symbolize/views/stacks/core_files.h"
#include "symbolize/views/stacks/goroutines.h"
#include "symbolize/views/stacks/stack_data.h"
#include "symbolize/views/stacks/stack_frames.h"
#include "symbolize/views/stacks/stack_ranks.h"

enum {
    /* Threads that wait on more objects than this, none of them held, are listed as one. */
    MAX_LISTED_OBJECTS = 8,
    /* More processes than this that differ only in their ids are listed as one. */
    MAX_LISTED_PROCESSES = 8,
};

struct stacks_report {
    const struct view_request *request;
    const struct profile *profile;
    struct document *document;
    struct stack_groups groups;
    unsigned process_count;
    bool several_hosts;
};

static const char *thread_title(const struct stacks_report *report, uint32_t thread)
{
    const struct profile_thread *row = profile_thread(report->profile, thread);
    return document_printf(report->document, "%s (%u)", row->name, row->tid);
}

static const char *host_of(const struct stacks_report *report, uint32_t thread)
{
    return thread_recording(report->profile, thread)->start.host;
}

static const char *process_name(const struct stacks_report *report, uint32_t thread)
{
    const struct profile_sample *sample = report->groups.final_states[thread].sample;
    const struct profile_process *process = thread_process(report->profile, thread);
    if (!sample || !sample->name)
        return process->role;
    const struct profile_name *name = sample_name(report->profile, sample);
    return *name->title ? name->title : name->program;
}

static const char *process_title(const struct stacks_report *report, uint32_t thread)
{
    const struct profile_process *process = thread_process(report->profile, thread);
    const char *rank = process->rank_plus_one ? document_printf(report->document, "rank %u, ",
                                                                process->rank_plus_one - 1)
                                              : "";
    return document_printf(report->document, "%s (%sprocess %u%s%s)", process_name(report, thread),
                           rank, process->pid, report->several_hosts ? " on " : "",
                           report->several_hosts ? host_of(report, thread) : "");
}

/* Empty where there is only one process. */
static const char *of_process(const struct stacks_report *report, uint32_t thread)
{
    return report->process_count > 1
               ? document_printf(report->document, " of %s", process_title(report, thread))
               : "";
}

static const char *awaited_without_thread(const struct stacks_report *report,
                                          const struct profile_sample *sample)
{
    const struct profile_object *object = profile_object(report->profile, sample->object);
    enum wait_direction direction = wait_direction(report->profile, sample);
    if (direction != WAIT_NO_DIRECTION)
        return document_printf(report->document, "%s, which is %s", object->name,
                               direction == WAIT_FULL ? "full" : "empty");
    if (sample->cause != CAUSE_LOCK)
        return object->name;
    if (!object->peer.pid)
        return document_printf(report->document, "%s, whose holder is not known", object->name);
    g_autofree char *holder = describe_peer(object->peer);
    return document_printf(report->document, "%s, held by %s", object->name, holder);
}

static const char *awaited(const struct stacks_report *report, uint32_t thread)
{
    const struct final_state *waiter = &report->groups.final_states[thread];
    const char *name = profile_object(report->profile, waiter->sample->object)->name;
    if (!waiter->holder)
        return awaited_without_thread(report, waiter->sample);
    if (waiter->sample->cause == CAUSE_JOIN)
        return document_printf(report->document, "the end of %s",
                               thread_title(report, waiter->holder));
    if (waiter->holder == thread)
        return document_printf(report->document, "%s, which it holds itself", name);
    bool is_in_other_process =
        thread_process(report->profile, waiter->holder) != thread_process(report->profile, thread);
    return document_printf(report->document, "%s, held by %s%s", name,
                           thread_title(report, waiter->holder),
                           is_in_other_process ? of_process(report, waiter->holder) : "");
}

static void add_cycle(const struct stacks_report *report, const struct lock_cycle *cycle)
{
    const struct profile *profile = report->profile;
    struct document *document = report->document;
    uint32_t thread = cycle->first_thread;
    document_add_text(document, BLOCK_WARNING, "Found a deadlock: %s%s %s",
                      counted(document, cycle->length, "thread"), of_process(report, thread),
                      cycle->length == 1 ? "waits for itself" : "wait for each other");
    if (cycle->followers)
        document_append(document, ", with %s behind",
                        counted(document, cycle->followers, "more thread"));
    document_append(document, ".");
    for (uint32_t step = 0; step < cycle->length; step++) {
        uint32_t stack = report->groups.final_states[thread].sample->stack;
        document_add_fact(document, "thread", "%s waits for %s, in %s%s",
                          thread_title(report, thread), awaited(report, thread),
                          profile_function(profile, program_function(profile, stack))->name,
                          site_position(report->request, stack));
        thread = report->groups.final_states[thread].holder;
    }
}

static void add_holding(const struct stacks_report *report, uint32_t thread, bool alone)
{
    const struct lock_role *role = &report->groups.roles[thread];
    if (role->lock_waiters == 0)
        return;
    if (alone)
        document_add_fact(report->document, "holds", "%s", "");
    else
        document_add_fact(report->document, "of these", "%s holds ", thread_title(report, thread));
    document_append(report->document, "%s%s, for which %s wait%s",
                    profile_object(report->profile, role->contended_lock)->name,
                    role->holds_several ? " and other locks" : "",
                    counted(report->document, role->lock_waiters, "thread"),
                    role->lock_waiters == 1 ? "s" : "");
}

static uint32_t object_of(const struct stacks_report *report, uint32_t thread)
{
    return awaited_object(report->groups.final_states[thread].sample);
}

/* Lists threads of one process, which together wait on `objects` objects. */
static void add_thread_list(const struct stacks_report *report, const uint32_t *threads,
                            unsigned count, unsigned objects)
{
    g_autofree char *list = thread_list(report->profile, threads, count);
    document_add_fact(report->document, count == 1 ? "thread" : "threads", "%s%s", list,
                      of_process(report, *threads));
    if (objects > 1)
        document_add_fact(report->document, "waits for", "%s different objects",
                          figure_count(objects).text);
    else if (object_of(report, *threads))
        document_add_fact(report->document, "waits for", "%s", awaited(report, *threads));
    for (unsigned index = 0; index < count; index++)
        add_holding(report, threads[index], count == 1);
}

/* Lists threads of one process, grouped by the object that they wait on. */
static void add_thread_lists(const struct stacks_report *report, const uint32_t *threads,
                             unsigned count)
{
    unsigned objects = 0;
    bool any_held = false;
    for (unsigned index = 0; index < count; index++) {
        objects +=
            !index || object_of(report, threads[index]) != object_of(report, threads[index - 1]);
        any_held |= report->groups.final_states[threads[index]].holder != 0;
    }
    if (objects > MAX_LISTED_OBJECTS && !any_held) {
        add_thread_list(report, threads, count, objects);
        return;
    }
    for (unsigned first = 0, end = 1; first < count; first = end++) {
        while (end < count && object_of(report, threads[end]) == object_of(report, threads[first]))
            end++;
        add_thread_list(report, threads + first, end - first, 1);
    }
}

/* The title has named the ranks, so a rank is listed again only if it holds or waits for a lock. */
static bool is_worth_listing(const struct stacks_report *report, const uint32_t *threads,
                             unsigned count)
{
    bool worth = !thread_process(report->profile, *threads)->rank_plus_one;
    for (unsigned index = 0; index < count; index++)
        worth |= report->groups.final_states[threads[index]].holder ||
                 report->groups.roles[threads[index]].lock_waiters;
    return worth;
}

static bool is_plain_main_thread(const struct stacks_report *report, uint32_t thread)
{
    const struct profile_process *process = thread_process(report->profile, thread);
    return profile_thread(report->profile, thread)->tid == process->pid &&
           !process->rank_plus_one && !report->several_hosts &&
           !report->groups.final_states[thread].holder &&
           !report->groups.roles[thread].lock_waiters;
}

static const char *awaited_if_any(const struct stacks_report *report, uint32_t thread)
{
    return object_of(report, thread) ? awaited(report, thread) : "";
}

/* How many of the first threads stand for processes of one name that wait for the same. */
static unsigned count_like_processes(const struct stacks_report *report, const uint32_t *threads,
                                     unsigned count)
{
    unsigned alike = 0;
    while (alike < count && is_plain_main_thread(report, threads[alike]) &&
           g_str_equal(process_name(report, threads[alike]), process_name(report, *threads)) &&
           g_str_equal(awaited_if_any(report, threads[alike]), awaited_if_any(report, *threads)))
        alike++;
    return alike;
}

static void add_like_processes(const struct stacks_report *report, const uint32_t *threads,
                               unsigned count)
{
    g_autofree char *list = thread_list(report->profile, threads, count);
    document_add_fact(report->document, "threads", "%s of %s (%s)", list,
                      process_name(report, *threads), counted(report->document, count, "process"));
    if (object_of(report, *threads))
        document_add_fact(report->document, "waits for", "%s", awaited(report, *threads));
}

static void add_group(const struct stacks_report *report, const struct stack_group *group)
{
    const uint32_t *threads = &g_array_index(group->threads, uint32_t, 0);
    unsigned count = group->threads->len;
    g_autofree char *ranks = group_rank_phrase(&report->groups, group);
    bool are_processes = !ranks && report->process_count > 1 &&
                         report->profile->totals.threads <= report->profile->totals.processes;
    const char *activity = group_activity(&report->groups, group, report->document);
    if (group->signal)
        activity = document_printf(report->document, "that took %s while %s",
                                   signal_of_thread(report->request, *threads), activity);
    document_add_text(report->document, BLOCK_TITLE, "%s%s%s %s%s%s",
                      counted(report->document, count, are_processes ? "process" : "thread"),
                      ranks ? " of " : "", ranks ?: "", activity, group->call ? ", in " : "",
                      profile_call(report->profile, group->call));
    for (unsigned first = 0, end = 1; first < count; first = end++) {
        unsigned alike = count_like_processes(report, threads + first, count - first);
        if (alike > MAX_LISTED_PROCESSES) {
            add_like_processes(report, threads + first, alike);
            end = first + alike;
            continue;
        }
        while (end < count && thread_process(report->profile, threads[end]) ==
                                  thread_process(report->profile, threads[first]))
            end++;
        if (end - first == count || is_worth_listing(report, threads + first, end - first))
            add_thread_lists(report, threads + first, end - first);
    }
    const char *wchan = wchan_name(report->profile, report->groups.final_states[*threads].sample);
    if (group->wchan && *wchan)
        document_add_fact(report->document, "sleeps in", "the kernel's %s", wchan);
    add_stack_text(report->request, group->stack);
    if (group->differs_in_mpi)
        document_add_text(report->document, BLOCK_NOTE, "They are at different places inside MPI.");
}

/* Sets process_count and several_hosts, which decide how threads are named. */
static void add_heading(struct stacks_report *report)
{
    const struct profile *profile = report->profile;
    g_autofree bool *seen = g_new0(bool, profile->processes->len);
    uint32_t some_thread = group_thread(stack_group(&report->groups, 1), 0), thread_count = 0;
    time_t latest = 0;
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const struct final_state *at_end = &report->groups.final_states[thread];
        if (!at_end->selected)
            continue;
        thread_count++;
        report->process_count += !seen[profile_thread(profile, thread)->process];
        seen[profile_thread(profile, thread)->process] = true;
        report->several_hosts |= host_of(report, thread) != host_of(report, some_thread);
        latest = MAX(latest, (time_t)(at_end->time_unix_us / G_USEC_PER_SEC));
    }
    char when[64];
    strftime(when, sizeof when, "%F %T UTC", gmtime(&latest));
    document_add_text(report->document, BLOCK_TITLE, "Stacks: %s of %s, at %s",
                      counted(report->document, thread_count, "thread"),
                      report->process_count == 1
                          ? process_title(report, some_thread)
                          : counted(report->document, report->process_count, "process"),
                      when);
}

static void explain_no_threads(const struct stacks_report *report)
{
    document_add_text(report->document, BLOCK_TITLE, "Stacks: 0 threads");
    if (profile_weight_us(report->profile, &(struct selection){MODE_WALL}) == 0)
        add_explanation(report->request, MODE_WALL);
    else
        document_add_text(report->document, BLOCK_WARNING,
                          "Nothing to show: the slice has no thread at the last moment; --to "
                          "chooses an earlier one.");
}

static void add_text(struct stacks_report *report, unsigned count)
{
    unsigned total = report->groups.groups->len - 1;
    if (total == 0) {
        if (!*report->profile->slice || report->profile->goroutines->len == 1)
            explain_no_threads(report);
        return;
    }
    add_heading(report);
    add_core_file_text(report->request, &report->groups);
    for (uint32_t number = 1; number < report->groups.cycles->len; number++)
        add_cycle(report, lock_cycle(&report->groups, number));
    add_final_requests(report->request);
    add_rank_overview(report->request, &report->groups);
    for (uint32_t number = 1; number <= count; number++)
        add_group(report, stack_group(&report->groups, number));
    add_omission(report->request, total - count, "stack");
}

static size_t title_bytes(const struct stacks_report *report, uint32_t thread)
{
    return thread ? strlen(profile_thread(report->profile, thread)->name) +
                        strlen(process_name(report, thread)) + strlen(host_of(report, thread))
                  : 0;
}

/* A recording has each name once, and this view can repeat it for every thread. */
static bool names_fit(const struct stacks_report *report, GError **error)
{
    const struct profile *profile = report->profile;
    uint64_t bytes = 0, limit_bytes = limit_output_bytes(profile);
    for (uint32_t thread = 1; thread < profile->threads->len && bytes <= limit_bytes; thread++) {
        const struct final_state *at_end = &report->groups.final_states[thread];
        if (!at_end->selected && !report->groups.roles[thread].cycle)
            continue;
        uint32_t frame = program_frame(profile, at_end->sample->stack);
        bytes += title_bytes(report, thread) + title_bytes(report, at_end->holder) +
                 strlen(profile_object(profile, at_end->sample->object)->name ?: "") +
                 strlen(profile_call(profile, at_end->sample->call)) +
                 strlen(wchan_name(profile, at_end->sample)) +
                 strlen(frame_function(profile, frame)->name);
    }
    return bytes <= limit_bytes ||
           fail(error,
                "these threads' names and objects would take more than %s bytes, which is the "
                "limit for a recording of this size; narrow it with --thread",
                figure_count(limit_bytes).text);
}

static bool build_stacks(const struct view_request *request, GError **error)
{
    struct stacks_report report = {request, request->profile, .document = request->document};
    stack_groups_init(&report.groups, request->profile);
    unsigned count = 0;
    while (count < report.groups.groups->len - 1 && passes_limit(request, count))
        count++;
    bool fits = names_fit(&report, error);
    uint64_t frames = 0;
    for (uint32_t number = 1; fits && number <= count; number++)
        fits = count_stack_frames(request->profile, stack_group(&report.groups, number)->stack,
                                  &frames, error);
    if (fits) {
        add_text(&report, count);
        struct block *table = add_stack_data(request, &report.groups, count);
        fits = add_goroutines(request, table, report.groups.groups->len, error);
        add_core_file_data(request, &report.groups);
    }
    stack_groups_deinit(&report.groups);
    return fits;
}

const struct view stacks_view = {"stacks", build_stacks, .explains_empty = true,
                                 .ignores_mode = true};
