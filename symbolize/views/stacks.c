/* Every thread's stack at one moment, in words. */
#include <string.h>
#include <time.h>

#include "lib/base/figure.h"
#include "symbolize/analysis/waits/wait_groups.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/waiting.h"
#include "symbolize/views/stack_data.h"
#include "symbolize/views/stack_frames.h"
#include "symbolize/views/stack_ranks.h"
#include "symbolize/views/thread_list.h"

enum {
    /* Threads that wait on more objects than this, none of them held, are listed as one. */
    MAX_LISTED_OBJECTS = 8
};

struct story {
    const struct view_request *request;
    const struct profile *profile;
    struct document *document;
    struct stack_groups groups;
    unsigned process_count;
    bool several_hosts;
};

static const char *counted(const struct story *story, uint64_t count, const char *one,
                           const char *many)
{
    return document_printf(story->document, "%s %s", figure_count(count).text,
                           count == 1 ? one : many);
}

static const char *thread_title(const struct story *story, uint32_t thread)
{
    const struct profile_thread *row = profile_thread(story->profile, thread);
    return document_printf(story->document, "%s (%u)", row->name, row->tid);
}

static const char *host_of(const struct story *story, uint32_t thread)
{
    uint32_t recording = thread_process(story->profile, thread)->recording;
    return profile_recording(story->profile, recording)->start.host;
}

static const char *process_title(const struct story *story, uint32_t thread)
{
    const struct profile_process *process = thread_process(story->profile, thread);
    const char *rank = process->rank_plus_one ? document_printf(story->document, "rank %u, ",
                                                                process->rank_plus_one - 1)
                                              : "";
    return document_printf(story->document, "%s (%sprocess %u%s%s)", process->name, rank,
                           process->pid, story->several_hosts ? " on " : "",
                           story->several_hosts ? host_of(story, thread) : "");
}

/* Empty where there is only one process. */
static const char *of_process(const struct story *story, uint32_t thread)
{
    return story->process_count > 1
               ? document_printf(story->document, " of %s", process_title(story, thread))
               : "";
}

static const char *awaited(const struct story *story, uint32_t thread)
{
    const struct sighting *waiter = &story->groups.sightings[thread];
    const char *name = profile_object(story->profile, waiter->sample->object)->name;
    if (!waiter->holder)
        return waiter->sample->cause == CAUSE_LOCK
                   ? document_printf(story->document, "%s, whose holder is not known", name)
                   : name;
    if (waiter->sample->cause == CAUSE_JOIN)
        return document_printf(story->document, "the end of %s",
                               thread_title(story, waiter->holder));
    if (waiter->holder == thread)
        return document_printf(story->document, "%s, which it holds itself", name);
    bool is_stranger =
        thread_process(story->profile, waiter->holder) != thread_process(story->profile, thread);
    return document_printf(story->document, "%s, held by %s%s", name,
                           thread_title(story, waiter->holder),
                           is_stranger ? of_process(story, waiter->holder) : "");
}

static void add_cycle_step(const struct story *story, uint32_t thread)
{
    const struct profile *profile = story->profile;
    uint32_t stack = story->groups.sightings[thread].sample->stack;
    const struct profile_frame *frame = profile_frame(profile, program_frame(profile, stack));
    g_autofree char *file = g_path_get_basename(frame->file);
    document_add_fact(
        story->document, "thread", "%s waits for %s, in %s%s", thread_title(story, thread),
        awaited(story, thread), profile_function(profile, frame->function)->name,
        frame->line ? document_printf(story->document, " at %s:%u", file, frame->line) : "");
}

static void add_cycle(const struct story *story, const struct lock_cycle *cycle)
{
    const char *behind =
        cycle->followers
            ? document_printf(story->document, ", with %s behind",
                              counted(story, cycle->followers, "more thread", "more threads"))
            : "";
    document_add_text(story->document, BLOCK_WARNING, "Found a deadlock: %s%s %s%s.",
                      counted(story, cycle->length, "thread", "threads"),
                      of_process(story, cycle->first_thread),
                      cycle->length == 1 ? "waits for itself" : "wait for each other", behind);
    uint32_t thread = cycle->first_thread;
    for (uint32_t step = 0; step < cycle->length; step++) {
        add_cycle_step(story, thread);
        thread = story->groups.sightings[thread].holder;
    }
}

static void add_holding(const struct story *story, uint32_t thread, bool alone)
{
    const struct standing *standing = &story->groups.standings[thread];
    if (standing->lock_waiters == 0)
        return;
    const char *holding =
        document_printf(story->document, "%s%s, for which %s",
                        profile_object(story->profile, standing->contended_lock)->name,
                        standing->holds_several ? " and other locks" : "",
                        counted(story, standing->lock_waiters, "thread waits", "threads wait"));
    if (alone)
        document_add_fact(story->document, "holds", "%s", holding);
    else
        document_add_fact(story->document, "of these", "%s holds %s", thread_title(story, thread),
                          holding);
}

static uint32_t object_of(const struct story *story, uint32_t thread)
{
    return awaited_object(story->groups.sightings[thread].sample);
}

/* Threads of one process, that wait on so many objects. */
static void add_party(const struct story *story, const uint32_t *threads, unsigned count,
                      unsigned objects)
{
    g_autofree char *list = thread_list(story->profile, threads, count);
    document_add_fact(story->document, count == 1 ? "thread" : "threads", "%s%s", list,
                      of_process(story, *threads));
    if (objects > 1)
        document_add_fact(story->document, "waits for", "%s different objects",
                          figure_count(objects).text);
    else if (object_of(story, *threads))
        document_add_fact(story->document, "waits for", "%s", awaited(story, *threads));
    for (unsigned index = 0; index < count; index++)
        add_holding(story, threads[index], count == 1);
}

/* Threads of one process. */
static void add_parties(const struct story *story, const uint32_t *threads, unsigned count)
{
    unsigned objects = 0;
    bool any_held = false;
    for (unsigned index = 0; index < count; index++) {
        objects +=
            !index || object_of(story, threads[index]) != object_of(story, threads[index - 1]);
        any_held |= story->groups.sightings[threads[index]].holder != 0;
    }
    if (objects > MAX_LISTED_OBJECTS && !any_held) {
        add_party(story, threads, count, objects);
        return;
    }
    for (unsigned first = 0, end = 1; first < count; first = end++) {
        while (end < count && object_of(story, threads[end]) == object_of(story, threads[first]))
            end++;
        add_party(story, threads + first, end - first, 1);
    }
}

/* The title has named the ranks. Of several, only those with a part in a lock are spelled out. */
static bool is_worth_listing(const struct story *story, const uint32_t *threads, unsigned count)
{
    bool worth = !thread_process(story->profile, *threads)->rank_plus_one;
    for (unsigned index = 0; index < count; index++)
        worth |= story->groups.sightings[threads[index]].holder ||
                 story->groups.standings[threads[index]].lock_waiters;
    return worth;
}

static void add_group(const struct story *story, const struct stack_group *group)
{
    const uint32_t *threads = &g_array_index(group->threads, uint32_t, 0);
    unsigned count = group->threads->len;
    g_autofree char *ranks = group_rank_phrase(&story->groups, group);
    document_add_text(story->document, BLOCK_TITLE, "%s%s%s %s%s%s",
                      counted(story, count, "thread", "threads"), ranks ? " of " : "", ranks ?: "",
                      group_activity(&story->groups, group, story->document),
                      group->call ? ", in " : "", profile_call(story->profile, group->call));
    for (unsigned first = 0, end = 1; first < count; first = end++) {
        while (end < count && thread_process(story->profile, threads[end]) ==
                                  thread_process(story->profile, threads[first]))
            end++;
        if (end - first == count || is_worth_listing(story, threads + first, end - first))
            add_parties(story, threads + first, end - first);
    }
    const char *wchan = wchan_name(story->profile, story->groups.sightings[*threads].sample);
    if (group->wchan && *wchan)
        document_add_fact(story->document, "sleeps in", "the kernel's %s", wchan);
    add_stack_text(story->request, group->stack);
    if (group->differs_in_mpi)
        document_add_text(story->document, BLOCK_NOTE, "They are at different places inside MPI.");
}

/* Sets what the story needs to tell threads apart. */
static void add_heading(struct story *story)
{
    const struct profile *profile = story->profile;
    g_autofree bool *seen = g_new0(bool, profile->processes->len);
    uint32_t some_thread = group_thread(stack_group(&story->groups, 1), 0), thread_count = 0;
    time_t latest = 0;
    for (uint32_t thread = 1; thread < profile->threads->len; thread++) {
        const struct sighting *sighting = &story->groups.sightings[thread];
        if (!sighting->selected)
            continue;
        thread_count++;
        story->process_count += !seen[profile_thread(profile, thread)->process];
        seen[profile_thread(profile, thread)->process] = true;
        story->several_hosts |= host_of(story, thread) != host_of(story, some_thread);
        latest = MAX(latest, (time_t)(sighting->time_unix_us / G_USEC_PER_SEC));
    }
    char when[64];
    strftime(when, sizeof when, "%F %T UTC", gmtime(&latest));
    document_add_text(story->document, BLOCK_TITLE, "Stacks: %s of %s, at %s",
                      counted(story, thread_count, "thread", "threads"),
                      story->process_count == 1
                          ? process_title(story, some_thread)
                          : counted(story, story->process_count, "process", "processes"),
                      when);
}

static void explain_no_threads(const struct story *story)
{
    bool has_time = profile_weight_us(story->profile, &(struct selection){MODE_WALL}) > 0;
    g_autofree char *reason =
        has_time
            ? g_strdup("the slice has no thread at the last moment; --to chooses an earlier one")
            : explain_empty(story->profile, &(struct selection){MODE_WALL});
    document_add_text(story->document, BLOCK_TITLE, "Stacks: 0 threads");
    document_add_text(story->document, BLOCK_WARNING, "Nothing to show: %s.", reason);
}

static void tell(struct story *story, unsigned count)
{
    unsigned total = story->groups.groups->len - 1;
    if (total == 0) {
        explain_no_threads(story);
        return;
    }
    add_heading(story);
    for (uint32_t number = 1; number < story->groups.cycles->len; number++)
        add_cycle(story, lock_cycle(&story->groups, number));
    add_rank_overview(story->request, &story->groups);
    for (uint32_t number = 1; number <= count; number++)
        add_group(story, stack_group(&story->groups, number));
    add_omission(story->request, total - count, "stack");
}

static size_t title_bytes(const struct story *story, uint32_t thread)
{
    return thread ? strlen(profile_thread(story->profile, thread)->name) +
                        strlen(thread_process(story->profile, thread)->name) +
                        strlen(host_of(story, thread))
                  : 0;
}

/* A recording has each name once, and the story can repeat it for every thread. */
static bool names_fit(const struct story *story, GError **error)
{
    const struct profile *profile = story->profile;
    uint64_t bytes = 0, limit_bytes = limit_output_bytes(profile);
    for (uint32_t thread = 1; thread < profile->threads->len && bytes <= limit_bytes; thread++) {
        const struct sighting *sighting = &story->groups.sightings[thread];
        if (!sighting->selected && !story->groups.standings[thread].cycle)
            continue;
        uint32_t frame = program_frame(profile, sighting->sample->stack);
        bytes += title_bytes(story, thread) + title_bytes(story, sighting->holder) +
                 strlen(profile_object(profile, sighting->sample->object)->name ?: "") +
                 strlen(profile_call(profile, sighting->sample->call)) +
                 strlen(wchan_name(profile, sighting->sample)) +
                 strlen(frame_function(profile, frame)->name);
    }
    return bytes <= limit_bytes || fail(error,
                                        "these threads' names and objects would take more than %s "
                                        "bytes, which is the limit for a "
                                        "recording of this size; narrow it with --thread",
                                        figure_count(limit_bytes).text);
}

bool view_stacks(const struct view_request *request, GError **error)
{
    struct story story = {request, request->profile, .document = request->document};
    stack_groups_init(&story.groups, request->profile);
    unsigned count = 0;
    while (count < story.groups.groups->len - 1 && passes_limit(request, count))
        count++;
    bool fits = names_fit(&story, error) && stack_frames_fit(request, &story.groups, count, error);
    if (fits) {
        tell(&story, count);
        add_stack_data(request, &story.groups, count);
    }
    stack_groups_deinit(&story.groups);
    return fits;
}
