#include "symbolize/profile/timeline.h"

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"
#include "lib/record/labels.h"
#include "symbolize/profile/legacy_weights.h"
#include "symbolize/profile/weighed_rows.h"
#include "symbolize/profile/weights/history.h"

struct process_account {
    uint64_t own_clock_us;
    uint64_t thread_clocks_us;
    uint64_t dropped_us; /* of that, what did not fit in the threads' lives */
    bool ended;
};

/* What a sample's row will have besides times and weights. */
struct place {
    uint32_t stack, call, object, wchan;
    uint8_t state;
    bool timed, waits_for_core, from_afar;
};

struct thread_account {
    uint32_t process; /* as the recording numbers it */
    bool ended;
    /* With accounts, it gets its rows when the recording ends. */
    struct history history;
    GArray *places; /* by interval */
    struct legacy_weights legacy;
};

struct timeline {
    struct profile *profile;
    const struct merger *merger;
    struct hold_log *holds;
    uint32_t recording;
    struct stream_clock clock; /* counts from 1970 */
    bool has_accounts;
    bool resumed;
    /* Added to the recording's numbers, these give the profile's. */
    uint32_t processes_before;
    uint32_t threads_before;
    /* By the recording's numbers. */
    GArray *processes;
    GArray *threads;
};

struct timeline *timeline_create(struct profile *profile, const struct merger *merger,
                                 struct hold_log *holds, const char *title)
{
    const char *empty = text_pool_add(profile->texts, "");
    struct profile_recording recording = {
        .title = text_pool_add(profile->texts, title),
        .start = {.host = empty, .version = empty},
        .cut_off = true,
    };
    struct timeline timeline = {
        .profile = profile,
        .merger = merger,
        .holds = holds,
        .recording = rows_append(profile->recordings, &recording),
        .processes_before = profile->processes->len - 1,
        .threads_before = profile->threads->len - 1,
        .processes = rows_create(sizeof(struct process_account)),
        .threads = rows_create(sizeof(struct thread_account)),
    };
    return g_memdup2(&timeline, sizeof timeline);
}

static struct process_account *process_account(struct timeline *timeline, uint64_t number)
{
    return &g_array_index(timeline->processes, struct process_account, number);
}

static struct thread_account *thread_account(struct timeline *timeline, uint64_t number)
{
    return &g_array_index(timeline->threads, struct thread_account, number);
}

static struct profile_process *process_row(struct timeline *timeline, uint64_t number)
{
    return profile_process(timeline->profile, timeline->processes_before + number);
}

static const char *pooled(struct timeline *timeline, const char *text)
{
    return text_pool_add(timeline->profile->texts, text);
}

static void add_start(struct timeline *timeline, const struct record_start *start)
{
    struct record_start *copy = &profile_recording(timeline->profile, timeline->recording)->start;
    *copy = *start;
    copy->host = pooled(timeline, start->host);
    copy->version = pooled(timeline, start->version);
    timeline->clock.start_us = timeline->clock.now_us = start->unix_time_us;
    timeline->clock.interval_us = start->interval_ns / 1000;
    timeline->has_accounts = start->has_accounts;
}

/* A pause is cut out of the clock. One at the very beginning only makes the start later. */
static void add_resume(struct timeline *timeline, uint64_t paused_us)
{
    struct profile_recording *recording = profile_recording(timeline->profile, timeline->recording);
    if (timeline->resumed || recording->duration_us > 0 || timeline->threads->len > 1) {
        rows_append(
            timeline->profile->pauses,
            &(struct profile_pause){timeline->clock.now_us, paused_us, timeline->recording});
        return;
    }
    timeline->resumed = true;
    timeline->clock.start_us = timeline->clock.now_us = recording->start.unix_time_us += paused_us;
    for (unsigned number = 1; number < timeline->processes->len; number++)
        process_row(timeline, number)->start_unix_us = process_row(timeline, number)->end_unix_us =
            timeline->clock.now_us;
}

static void add_process(struct timeline *timeline, const struct record_process *process)
{
    if (process->process == timeline->processes->len) {
        rows_append(timeline->processes, &(struct process_account){0});
        rows_append(timeline->profile->processes,
                    &(struct profile_process){.recording = timeline->recording,
                                              .start_unix_us = timeline->clock.now_us});
    }
    struct profile_process *row = process_row(timeline, process->process);
    row->parent = process->parent ? timeline->processes_before + process->parent : 0;
    row->pid = process->pid;
    row->cores = process->cores;
    row->architecture = process->architecture;
    row->name = pooled(timeline, process->name);
    row->command = pooled(timeline, process->command);
    row->rank_plus_one = process->rank_plus_one ?: row->rank_plus_one;
    /* The daemons of one launcher can be the ranks of another. */
    struct profile_process *parent = profile_process(timeline->profile, row->parent);
    if (row->rank_plus_one && parent->rank_plus_one != row->rank_plus_one)
        parent->rank_plus_one = 0;
}

static void end_process(struct timeline *timeline, uint64_t number)
{
    process_account(timeline, number)->ended = true;
    process_row(timeline, number)->end_unix_us = timeline->clock.now_us;
}

static void begin_thread(struct timeline *timeline, uint64_t process)
{
    struct profile *profile = timeline->profile;
    uint32_t row = rows_append(profile->threads,
                               &(struct profile_thread){.start_unix_us = timeline->clock.now_us});
    struct thread_account thread = {.process = process, .legacy = {profile, .thread = row}};
    if (timeline->has_accounts) {
        history_init(&thread.history, &timeline->clock);
        thread.places = g_array_new(false, false, sizeof(struct place));
        rows_append(thread.places,
                    &(struct place){.stack = PROFILE_UNSAMPLED, .state = THREAD_SLEEPING});
    }
    rows_append(timeline->threads, &thread);
}

static void add_thread(struct timeline *timeline, const struct record_thread *thread)
{
    struct profile *profile = timeline->profile;
    if (thread->thread == timeline->threads->len)
        begin_thread(timeline, thread->process);
    struct profile_thread *row = profile_thread(profile, timeline->threads_before + thread->thread);
    row->process = timeline->processes_before + thread->process;
    row->tid = thread->tid;
    row->name = pooled(timeline, thread->name);
}

static void charge(struct timeline *timeline, struct thread_account *thread, uint64_t cpu_us)
{
    process_account(timeline, thread->process)->thread_clocks_us += cpu_us;
    profile_recording(timeline->profile, timeline->recording)->threads_us += cpu_us;
}

static struct profile_sample row_at(const struct place *place, uint32_t thread)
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
        .from_afar = place->from_afar,
    };
}

static void add_sample(struct timeline *timeline, const struct record_sample *sample)
{
    struct thread_account *thread = thread_account(timeline, sample->thread);
    struct place place = {
        .stack = merger_row(timeline->merger, RECORD_STACK, sample->stack),
        .call = merger_row(timeline->merger, RECORD_CALL, sample->call),
        .object = merger_row(timeline->merger, RECORD_OBJECT, sample->object),
        .wchan = merger_row(timeline->merger, RECORD_LOCATION, sample->wchan),
        .state = sample->state,
        .timed = sample->timed,
        .waits_for_core = sample->waits_for_core,
        .from_afar = sample->from_afar,
    };
    charge(timeline, thread, sample->cpu_us);
    profile_thread(timeline->profile, timeline->threads_before + sample->thread)->backed_off |=
        sample->backs_off;
    if (!timeline->has_accounts) {
        struct profile_sample row = row_at(&place, timeline->threads_before + sample->thread);
        row.time_unix_us = timeline->clock.now_us;
        legacy_weights_add(&thread->legacy, sample, &row);
        return;
    }
    unsigned last = thread->places->len - 1;
    struct place *before = &g_array_index(thread->places, struct place, last);
    history_add(&thread->history, sample, &timeline->clock);
    if (sample_is_unsought(sample) && history_at(&thread->history, last)->role == ROLE_GAP)
        before->stack = PROFILE_UNSAMPLED;
    if (sample_is_state_only(sample))
        place.stack = before->stack;
    else if (sample_is_unsought(sample))
        place.stack = PROFILE_UNSAMPLED;
    rows_append(thread->places, &place);
}

static uint64_t cpu_in(const struct history *history)
{
    uint64_t cpu_us = 0;
    for (unsigned number = 0; number < history->intervals->len; number++)
        cpu_us += history_at(history, number)->account_us[TIME_ON_CORE];
    return cpu_us;
}

static void add_rows(struct timeline *timeline, struct thread_account *thread, uint32_t row)
{
    struct history *history = &thread->history;
    uint64_t gained_us = cpu_in(history);
    history_weigh(history, &timeline->clock);
    process_account(timeline, thread->process)->dropped_us += gained_us - cpu_in(history);
    for (unsigned number = 0; number < history->intervals->len; number++)
        add_weighed_rows(timeline->profile,
                         row_at(&g_array_index(thread->places, struct place, number), row),
                         history_at(history, number));
    uint64_t start_unix_us = history_at(history, 0)->time_us;
    struct profile_process *process = process_row(timeline, thread->process);
    const struct interval *last = history_at(history, history->intervals->len - 1);
    profile_thread(timeline->profile, row)->start_unix_us = start_unix_us;
    profile_thread(timeline->profile, row)->end_unix_us = last->time_us + last->duration_us;
    process->start_unix_us = MIN(process->start_unix_us, start_unix_us);
    history_deinit(history);
    g_clear_pointer(&thread->places, g_array_unref);
}

/* There is no record where the recording ends first. */
static void end_thread(struct timeline *timeline, uint64_t number,
                       const struct record_thread_end *end)
{
    struct thread_account *thread = thread_account(timeline, number);
    uint32_t row = timeline->threads_before + number;
    uint64_t cpu_us = end ? end->cpu_us : 0;
    struct stream_clock clock = timeline->clock;
    if (process_account(timeline, thread->process)->ended)
        clock.now_us = process_row(timeline, thread->process)->end_unix_us;
    thread->ended = true;
    profile_thread(timeline->profile, row)->end_unix_us = clock.now_us;
    charge(timeline, thread, cpu_us);
    if (timeline->has_accounts)
        history_close(&thread->history, end, &clock);
    else
        legacy_weights_end(&thread->legacy, cpu_us);
}

static void add_lock(struct timeline *timeline, struct record_lock lock)
{
    lock.process += timeline->processes_before;
    lock.holder += lock.holder ? timeline->threads_before : 0;
    hold_log_add(timeline->holds, lock, timeline->clock.now_us);
}

void timeline_add(struct timeline *timeline, const struct record *record)
{
    struct profile_recording *recording = profile_recording(timeline->profile, timeline->recording);
    switch (record->type) {
    case RECORD_START:
        add_start(timeline, &record->start);
        break;
    case RECORD_TICK:
        stream_clock_tick(&timeline->clock, &record->tick);
        recording->duration_us += record->tick.elapsed_us;
        break;
    case RECORD_PROCESS:
        add_process(timeline, &record->process);
        break;
    case RECORD_PROCESS_CPU:
        process_account(timeline, record->process_cpu.process)->own_clock_us +=
            record->process_cpu.cpu_us;
        recording->user_us += record->process_cpu.user_us;
        break;
    case RECORD_PROCESS_END:
        end_process(timeline, record->process_end.process);
        break;
    case RECORD_THREAD:
        add_thread(timeline, &record->thread);
        break;
    case RECORD_THREAD_END:
        end_thread(timeline, record->thread_end.thread, &record->thread_end);
        break;
    case RECORD_SAMPLE:
        add_sample(timeline, &record->sample);
        break;
    case RECORD_LOCK:
        add_lock(timeline, record->lock);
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

/* The two kinds of clock jitter against each other, so only their totals are compared. The
 * stand-in may be for any number of threads, so it has no time but that on a core. */
static void add_unseen_threads(struct timeline *timeline, uint64_t number)
{
    const struct process_account *account = process_account(timeline, number);
    uint64_t cpu_us = MAX(account->own_clock_us, account->thread_clocks_us) -
                      account->thread_clocks_us + account->dropped_us;
    if (cpu_us == 0)
        return;
    struct profile_thread stand_in = {
        .process = timeline->processes_before + number,
        .name = pooled(timeline, LABEL_UNSAMPLED),
        .start_unix_us = process_row(timeline, number)->start_unix_us,
        .end_unix_us = process_row(timeline, number)->end_unix_us,
    };
    struct profile_sample row = {
        .time_unix_us = stand_in.end_unix_us,
        .weight_us[MODE_CPU] = cpu_us,
        .weight_us[MODE_WALL] = timeline->has_accounts ? cpu_us : 0,
        .thread = rows_append(timeline->profile->threads, &stand_in),
        .stack = PROFILE_UNSAMPLED,
        .state = THREAD_RUNNING,
    };
    rows_append(timeline->profile->samples, &row);
}

void timeline_finish(struct timeline *timeline)
{
    for (unsigned number = 1; number < timeline->threads->len; number++) {
        if (!thread_account(timeline, number)->ended)
            end_thread(timeline, number, NULL);
        if (timeline->has_accounts)
            add_rows(timeline, thread_account(timeline, number), timeline->threads_before + number);
    }
    for (unsigned number = 1; number < timeline->processes->len; number++) {
        if (!process_account(timeline, number)->ended)
            end_process(timeline, number);
        add_unseen_threads(timeline, number);
    }
    g_array_unref(timeline->processes);
    g_array_unref(timeline->threads);
    g_free(timeline);
}
