#include "symbolize/profile/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/compare.h"
#include "lib/base/row_index.h"
#include "symbolize/profile/sample_rows.h"

enum {
    GAP_US = 50000,
    /* A new task has its parent's names until it sets its own. Such a short time does not count. */
    BIRTH_US = 50000,
    BIRTH_SAMPLES = 2,
    KERNEL_NAME_BYTES = 15,
    TASK_BYTES = 512, /* of a process or a thread, without its command and its samples */
    SAMPLE_BYTES =
        sizeof(struct interval) + sizeof(struct sample_place) + sizeof(struct profile_sample),
};

struct timeline *timeline_create(struct profile *profile, const char *title)
{
    const char *empty = text_pool_add(profile->texts, "");
    struct profile_recording recording = {
        .title = text_pool_add(profile->texts, title),
        .start = {.host = empty, .version = empty},
        .cut_off = true,
    };
    struct timeline timeline = {
        .profile = profile,
        .recording = rows_append(profile->recordings, &recording),
        .first_sample = profile->samples->len,
        .texts = text_pool_create(),
        .processes = rows_create(sizeof(struct timeline_process)),
        .threads = rows_create(sizeof(struct timeline_thread)),
        .past_processes = g_array_new(false, false, sizeof(struct past_name)),
        .past_threads = g_array_new(false, false, sizeof(struct past_name)),
    };
    return g_memdup2(&timeline, sizeof timeline);
}

static void free_samples(struct timeline_thread *thread)
{
    history_deinit(&thread->history);
    g_clear_pointer(&thread->places, g_array_unref);
}

void timeline_destroy(struct timeline *timeline)
{
    for (uint32_t index = 1; index < timeline->threads->len; index++)
        free_samples(timeline_thread(timeline, index));
    g_array_unref(timeline->processes);
    g_array_unref(timeline->threads);
    g_array_unref(timeline->past_processes);
    g_array_unref(timeline->past_threads);
    text_pool_destroy(timeline->texts);
    g_free(timeline);
}

static int compare_numbers(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* For processes and threads, which both begin with their number. */
static uint32_t find_index(GArray *rows, uint64_t number)
{
    size_t row_bytes = g_array_get_element_size(rows);
    const char *row = bsearch(&number, rows->data, rows->len, row_bytes, compare_numbers);
    return row ? (row - rows->data) / row_bytes : 0;
}

uint32_t timeline_find_process(const struct timeline *timeline, uint64_t number)
{
    return find_index(timeline->processes, number);
}

static struct timeline_thread *numbered_thread(const struct timeline *timeline, uint64_t number)
{
    return timeline_thread(timeline, find_index(timeline->threads, number));
}

static struct profile_recording *recording_of(const struct timeline *timeline)
{
    return profile_recording(timeline->profile, timeline->recording);
}

static void set_start(struct timeline *timeline, struct record_start start)
{
    start.host = text_pool_add(timeline->profile->texts, start.host);
    start.version = text_pool_add(timeline->profile->texts, start.version);
    recording_of(timeline)->start = start;
}

static void add_start(struct timeline *timeline, const struct record_start *start)
{
    set_start(timeline, *start);
    timeline->clock.start_us = timeline->clock.now_us = start->unix_time_us;
    timeline->clock.interval_us = start->interval_ns / 1000;
    timeline->has_accounts = start->has_accounts;
}

/* A pause is cut out of the clock. One at the very beginning only makes the start later. */
static void add_resume(struct timeline *timeline, uint64_t paused_us)
{
    struct profile_recording *recording = recording_of(timeline);
    struct stream_clock *clock = &timeline->clock;
    if (timeline->resumed || recording->duration_us > 0 || timeline->threads->len > 1) {
        rows_append(timeline->profile->pauses,
                    &(struct profile_pause){clock->now_us, paused_us, timeline->recording});
        return;
    }
    timeline->resumed = true;
    clock->start_us = clock->now_us = recording->start.unix_time_us += paused_us;
    for (uint32_t index = 1; index < timeline->processes->len; index++) {
        struct profile_process *row = &timeline_process(timeline, index)->row;
        row->start_unix_us = row->end_unix_us = clock->now_us;
    }
}

static void keep_past_name(struct timeline *timeline, GArray *names, struct past_name past)
{
    past.until_us = timeline->clock.now_us;
    if (timeline->has_accounts)
        g_array_append_val(names, past);
    timeline->bytes += sizeof past + strlen(past.name) + strlen(past.title);
}

static void rename_process(struct timeline *timeline, uint64_t number, const char *program,
                           const char *title)
{
    struct profile_process *row = &numbered_process(timeline, number)->row;
    program = text_pool_add(timeline->texts, program);
    title = text_pool_add(timeline->texts, title);
    if (row->program && (program != row->program || title != row->title) &&
        timeline->clock.now_us - row->start_unix_us > BIRTH_US)
        keep_past_name(timeline, timeline->past_processes,
                       (struct past_name){number, .name = row->program, row->title});
    row->program = program;
    row->title = title;
}

/* An old recording has neither programs nor titles, but the command may be a title. */
static void set_program(struct timeline *timeline, const struct record_process *process)
{
    const char *name = process->name ?: "", *command = process->command ?: "";
    bool is_old = !process->program || !*process->program;
    bool has_title =
        is_old && g_str_has_prefix(command, name) && g_str_has_prefix(command + strlen(name), ": ");
    rename_process(timeline, process->process, is_old ? name : process->program,
                   has_title ? command : "");
}

static void add_process(struct timeline *timeline, const struct record_process *process)
{
    if (!timeline_find_process(timeline, process->process))
        rows_append(timeline->processes,
                    &(struct timeline_process){process->process,
                                               .row.start_unix_us = timeline->clock.now_us});
    struct profile_process *row = &numbered_process(timeline, process->process)->row;
    row->parent = process->parent;
    row->pid = process->pid;
    row->cores = process->cores;
    row->architecture = process->architecture;
    row->name = text_pool_add(timeline->texts, process->name);
    row->command = text_pool_add(timeline->texts, process->command);
    set_program(timeline, process);
    row->rank_plus_one = process->rank_plus_one ?: row->rank_plus_one;
    /* The daemons of one launcher can be the ranks of another. */
    struct profile_process *parent = &numbered_process(timeline, process->parent)->row;
    if (row->rank_plus_one && parent->rank_plus_one != row->rank_plus_one)
        parent->rank_plus_one = 0;
    timeline->bytes += TASK_BYTES + strlen(process->command);
}

static void add_process_cpu(struct timeline *timeline, const struct record_process_cpu *cpu)
{
    struct timeline_process *process = numbered_process(timeline, cpu->process);
    process->own_clock_us += cpu->cpu_us;
    process->children_us += MIN(cpu->children_us, cpu->cpu_us);
    recording_of(timeline)->user_us += cpu->user_us;
}

static void end_process(struct timeline *timeline, struct timeline_process *process)
{
    process->ended = true;
    process->row.end_unix_us = timeline->clock.now_us;
}

static void add_exit(struct timeline *timeline, const struct record_process_end *end)
{
    struct timeline_process *process = numbered_process(timeline, end->process);
    end_process(timeline, process);
    process->row.has_exited = true;
    process->row.ending = end->ending;
    process->row.ended_as_target = end->is_target;
}

static void begin_thread(struct timeline *timeline, uint64_t number)
{
    struct timeline_thread thread = {
        .number = number,
        .row.start_unix_us = timeline->clock.now_us,
        .legacy = {timeline->profile, .thread = timeline->profile->threads->len - 1 + number},
    };
    if (timeline->has_accounts) {
        history_init(&thread.history, &timeline->clock);
        thread.places = g_array_new(false, false, sizeof(struct sample_place));
        rows_append(thread.places,
                    &(struct sample_place){.stack = PROFILE_UNSAMPLED, .state = THREAD_SLEEPING});
    }
    rows_append(timeline->threads, &thread);
}

/* A virtual machine tells the whole of a name that the kernel has cut. And a name that a sleeping
 * thread is given is noticed only when it next runs. */
static bool was_own_name(const struct timeline *timeline, const struct timeline_thread *thread,
                         const char *new_name)
{
    const struct profile_thread *row = &thread->row;
    const struct profile_process *process = &numbered_process(timeline, row->process)->row;
    uint64_t age_us = timeline->clock.now_us - row->start_unix_us;
    if (strlen(row->name) == KERNEL_NAME_BYTES && g_str_has_prefix(new_name, row->name))
        return false;
    if (row->tid == process->pid)
        return age_us > BIRTH_US;
    bool has_hardly_run = thread->places && thread->places->len <= 1 + BIRTH_SAMPLES;
    return row->name == process->name ? age_us > BIRTH_US && !has_hardly_run : age_us > 0;
}

static void add_thread(struct timeline *timeline, const struct record_thread *thread)
{
    if (!find_index(timeline->threads, thread->thread))
        begin_thread(timeline, thread->thread);
    struct profile_thread *row = &numbered_thread(timeline, thread->thread)->row;
    row->process = thread->process;
    row->tid = thread->tid;
    const char *name = text_pool_add(timeline->texts, thread->name);
    if (row->name && row->name != name &&
        was_own_name(timeline, numbered_thread(timeline, thread->thread), name))
        keep_past_name(timeline, timeline->past_threads,
                       (struct past_name){thread->thread, .name = row->name, ""});
    row->name = name;
    timeline->bytes += TASK_BYTES;
}

static void charge(struct timeline *timeline, const struct timeline_thread *thread, uint64_t cpu_us)
{
    numbered_process(timeline, thread->row.process)->thread_clocks_us += cpu_us;
    recording_of(timeline)->threads_us += cpu_us;
}

struct profile_sample place_to_row(const struct sample_place *place, uint32_t thread)
{
    return (struct profile_sample){
        .thread = thread,
        .stack = place->stack,
        .call = place->call,
        .object = place->object,
        .wchan = place->wchan,
        .state = place->state,
        .timed = place->timed,
        .waits_for_core = place->waits_for_core,
        .is_remote = place->is_remote,
        .ends_in_gap = place->ends_in_gap,
    };
}

/* Whether an interval that ends now lay mostly in the latest gap. */
static bool ends_in_gap(const struct timeline *timeline, const struct interval *interval)
{
    const struct stream_clock *clock = &timeline->clock;
    return interval->time_us < timeline->gap_end_us &&
           timeline->gap_end_us - interval->time_us < 2 * timeline->gap_us &&
           clock->now_us - timeline->gap_end_us <= 2 * clock->interval_us;
}

static void add_sample(struct timeline *timeline, const struct definition_map *map,
                       const struct record_sample *sample)
{
    struct timeline_thread *thread = numbered_thread(timeline, sample->thread);
    struct sample_place place = {
        .stack = definition_map_row(map, RECORD_STACK, sample->stack),
        .call = definition_map_row(map, RECORD_CALL, sample->call),
        .object = definition_map_row(map, RECORD_OBJECT, sample->object),
        .wchan = definition_map_row(map, RECORD_LOCATION, sample->wchan),
        .state = sample->state,
        .timed = sample->timed,
        .waits_for_core = sample->waits_for_core,
        .is_remote = sample->is_remote,
    };
    charge(timeline, thread, sample->cpu_us);
    thread->row.backed_off |= sample->backs_off;
    if (!timeline->has_accounts) {
        struct profile_sample row = place_to_row(&place, thread->legacy.thread);
        row.time_unix_us = timeline->clock.now_us;
        legacy_weights_add(&thread->legacy, sample, &row);
        return;
    }
    unsigned last = thread->places->len - 1;
    place_at(thread, last)->ends_in_gap = ends_in_gap(timeline, history_at(&thread->history, last));
    history_add(&thread->history, sample, &timeline->clock);
    if (call_never_sleeps(profile_call(timeline->profile, place.call)))
        history_at(&thread->history, last + 1)->in_call = false;
    if (sample_is_time_only(sample) && history_at(&thread->history, last)->role == ROLE_GAP)
        place_at(thread, last)->stack = PROFILE_UNSAMPLED;
    if (sample_is_state_only(sample))
        place.stack = place_at(thread, last)->stack;
    else if (sample_is_time_only(sample))
        place.stack = PROFILE_UNSAMPLED;
    rows_append(thread->places, &place);
    timeline->bytes += SAMPLE_BYTES;
}

/* There is no record where the recording ends first. */
static void end_thread(struct timeline *timeline, struct timeline_thread *thread,
                       const struct record_thread_end *end)
{
    const struct timeline_process *process = numbered_process(timeline, thread->row.process);
    uint64_t cpu_us = end ? end->cpu_us : 0;
    struct stream_clock clock = timeline->clock;
    if (process->number && process->ended)
        clock.now_us = process->row.end_unix_us;
    thread->ended = true;
    thread->row.end_unix_us = clock.now_us;
    charge(timeline, thread, cpu_us);
    if (timeline->has_accounts)
        history_close(&thread->history, end, &clock);
    else
        legacy_weights_end(&thread->legacy, cpu_us, clock.now_us);
}

void timeline_add(struct timeline *timeline, const struct definition_map *map,
                  const struct record *record)
{
    struct profile_recording *recording = recording_of(timeline);
    switch (record->type) {
    case RECORD_START:
        add_start(timeline, &record->start);
        break;
    case RECORD_TICK:
        stream_clock_tick(&timeline->clock, &record->tick);
        recording->duration_us += record->tick.elapsed_us;
        if (record->tick.dropped &&
            record->tick.elapsed_us / MAX(record->tick.taken, 1) >= GAP_US) {
            timeline->gap_us = record->tick.elapsed_us;
            timeline->gap_end_us = timeline->clock.now_us;
        }
        break;
    case RECORD_PROCESS:
        add_process(timeline, &record->process);
        break;
    case RECORD_TITLE:
        rename_process(timeline, record->title.process,
                       numbered_process(timeline, record->title.process)->row.program,
                       record->title.text);
        break;
    case RECORD_PROCESS_CPU:
        add_process_cpu(timeline, &record->process_cpu);
        break;
    case RECORD_PROCESS_END:
        add_exit(timeline, &record->process_end);
        break;
    case RECORD_THREAD:
        add_thread(timeline, &record->thread);
        break;
    case RECORD_THREAD_END:
        end_thread(timeline, numbered_thread(timeline, record->thread_end.thread),
                   &record->thread_end);
        break;
    case RECORD_SAMPLE:
        add_sample(timeline, map, &record->sample);
        break;
    case RECORD_GOROUTINES_UNKNOWN:
        numbered_process(timeline, record->goroutines_unknown.process)->row.has_unknown_goroutines =
            true;
        break;
    case RECORD_GOROUTINE_WAIT: /* the runtime was only slow to start */
        numbered_process(timeline, record->goroutine_wait.process)->row.has_unknown_goroutines =
            false;
        break;
    case RECORD_CORE_FILE:
        numbered_process(timeline, record->core_file.process)->row.core_file =
            rows_append(timeline->profile->core_files, &record->core_file);
        break;
    case RECORD_RESUME:
        add_resume(timeline, record->resume.paused_us);
        break;
    case RECORD_END:
        recording->cut_off = false;
        recording->end_reason = record->end.reason;
        break;
    default:
        break;
    }
}

void timeline_end_all(struct timeline *timeline)
{
    for (uint32_t index = 1; index < timeline->threads->len; index++)
        if (!timeline_thread(timeline, index)->ended)
            end_thread(timeline, timeline_thread(timeline, index), NULL);
    for (uint32_t index = 1; index < timeline->processes->len; index++)
        if (!timeline_process(timeline, index)->ended)
            end_process(timeline, timeline_process(timeline, index));
}

void timeline_forget_samples(struct timeline_thread *thread, unsigned count)
{
    history_forget(&thread->history, count);
    g_array_remove_range(thread->places, 1, count);
}

/* Gives up a reference to the array, and returns a copy without spare room. */
static GArray *tight_copy(GArray *array)
{
    GArray *copy = g_array_sized_new(false, false, g_array_get_element_size(array), array->len);
    g_array_append_vals(copy, array->data, array->len);
    g_array_unref(array);
    return copy;
}

static void compact_thread(struct timeline *timeline, struct timeline_thread *thread,
                           struct row_copier *copier)
{
    thread->row.name = text_pool_add(timeline->texts, thread->row.name);
    thread->history.intervals = tight_copy(thread->history.intervals);
    thread->places = tight_copy(thread->places);
    timeline->bytes += TASK_BYTES + (uint64_t)SAMPLE_BYTES * thread->places->len;
    for (unsigned number = 0; copier && number < thread->places->len; number++) {
        struct sample_place *place = place_at(thread, number);
        place->stack = copy_stack(copier, place->stack);
        place->call = copy_call(copier, place->call);
        place->object = copy_object(copier, place->object);
        place->wchan = copy_location(copier, place->wchan);
    }
}

static void move_recording(struct timeline *timeline, struct profile *profile)
{
    struct profile_recording recording = *recording_of(timeline);
    recording.title = text_pool_add(profile->texts, recording.title);
    timeline->profile = profile;
    timeline->first_sample = profile->samples->len;
    timeline->recording = rows_append(profile->recordings, &recording);
    set_start(timeline, recording.start);
}

/* Gives up a reference to the array, and returns a copy of what is not forgotten. */
static GArray *compact_past_names(struct timeline *timeline, GArray *names)
{
    GArray *kept = g_array_new(false, false, sizeof(struct past_name));
    for (unsigned index = 0; index < names->len; index++) {
        struct past_name past = g_array_index(names, struct past_name, index);
        if (past.until_us <= timeline->forgotten_until_us)
            continue;
        past.name = text_pool_add(timeline->texts, past.name);
        past.title = text_pool_add(timeline->texts, past.title);
        g_array_append_val(kept, past);
        timeline->bytes += sizeof past + strlen(past.name) + strlen(past.title);
    }
    g_array_unref(names);
    return kept;
}

/* The timeline gets a new pool of texts, and the old one is left to the caller. */
static void compact(struct timeline *timeline, struct row_copier *copier)
{
    timeline->texts = text_pool_create();
    timeline->bytes = 0;
    if (copier)
        move_recording(timeline, copier->to);
    timeline->past_processes = compact_past_names(timeline, timeline->past_processes);
    timeline->past_threads = compact_past_names(timeline, timeline->past_threads);
    uint32_t kept = 1;
    for (uint32_t index = 1; index < timeline->processes->len; index++) {
        struct timeline_process process = *timeline_process(timeline, index);
        if (process.is_forgotten)
            continue;
        process.row.name = text_pool_add(timeline->texts, process.row.name);
        process.row.command = text_pool_add(timeline->texts, process.row.command);
        process.row.program = text_pool_add(timeline->texts, process.row.program);
        process.row.title = text_pool_add(timeline->texts, process.row.title);
        process.children_us = 0; /* the children that have a claim to it may be forgotten */
        timeline->bytes += TASK_BYTES + strlen(process.row.command);
        *timeline_process(timeline, kept++) = process;
    }
    g_array_set_size(timeline->processes, kept);
    kept = 1;
    for (uint32_t index = 1; index < timeline->threads->len; index++) {
        struct timeline_thread thread = *timeline_thread(timeline, index);
        if (thread.is_forgotten) {
            free_samples(&thread);
            continue;
        }
        compact_thread(timeline, &thread, copier);
        *timeline_thread(timeline, kept++) = thread;
    }
    g_array_set_size(timeline->threads, kept);
}

void timeline_compact(struct timeline *timeline, struct row_copier *copier)
{
    struct text_pool *old_texts = timeline->texts;
    compact(timeline, copier);
    text_pool_destroy(old_texts);
}

struct timeline *timeline_copy(const struct timeline *timeline, struct row_copier *copier)
{
    struct timeline *copy = g_memdup2(timeline, sizeof *timeline);
    copy->processes = tight_copy(g_array_ref(timeline->processes));
    copy->threads = tight_copy(g_array_ref(timeline->threads));
    /* Compacting replaces each of these by a copy. */
    g_array_ref(copy->past_processes);
    g_array_ref(copy->past_threads);
    for (uint32_t index = 1; index < copy->threads->len; index++) {
        g_array_ref(timeline_thread(copy, index)->history.intervals);
        g_array_ref(timeline_thread(copy, index)->places);
    }
    compact(copy, copier);
    return copy;
}
