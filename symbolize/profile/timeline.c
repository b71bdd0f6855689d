#include "symbolize/profile/timeline.h"

#include "symbolize/names/labels.h"
#include "symbolize/profile/cpu_spreader.h"
#include "symbolize/tables/row_index.h"
#include "symbolize/tables/text_pool.h"

struct process_account {
    uint64_t own_clock_us;
    uint64_t thread_clocks_us;
    bool ended;
};

struct thread_account {
    struct cpu_spreader cpu; /* keyed by rows of the profile's samples */
    uint32_t process;        /* as the recording numbers it */
    uint32_t last_sample;
    bool ended;
};

struct timeline {
    struct profile *profile;
    const struct merger *merger;
    struct hold_log *holds;
    uint32_t recording;
    uint64_t now_unix_us;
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
    timeline->now_unix_us = start->unix_time_us;
}

/* A pause is cut out of the clock. One at the very beginning only makes the start later. */
static void add_resume(struct timeline *timeline, uint64_t paused_us)
{
    struct profile_recording *recording = profile_recording(timeline->profile, timeline->recording);
    if (timeline->resumed || recording->duration_us > 0 || timeline->threads->len > 1) {
        rows_append(timeline->profile->pauses,
                    &(struct profile_pause){timeline->now_unix_us, paused_us, timeline->recording});
        return;
    }
    timeline->resumed = true;
    timeline->now_unix_us = recording->start.unix_time_us += paused_us;
    for (unsigned number = 1; number < timeline->processes->len; number++)
        process_row(timeline, number)->start_unix_us = process_row(timeline, number)->end_unix_us =
            timeline->now_unix_us;
}

static void add_process(struct timeline *timeline, const struct record_process *process)
{
    if (process->process == timeline->processes->len) {
        rows_append(timeline->processes, &(struct process_account){0});
        rows_append(timeline->profile->processes,
                    &(struct profile_process){.recording = timeline->recording,
                                              .start_unix_us = timeline->now_unix_us});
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
    process_row(timeline, number)->end_unix_us = timeline->now_unix_us;
}

static void add_thread(struct timeline *timeline, const struct record_thread *thread)
{
    struct profile *profile = timeline->profile;
    if (thread->thread == timeline->threads->len) {
        rows_append(timeline->threads, &(struct thread_account){.process = thread->process});
        rows_append(profile->threads,
                    &(struct profile_thread){.start_unix_us = timeline->now_unix_us});
    }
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

static void close_sample(struct profile_sample *sample, uint64_t end_unix_us, uint64_t queue_us)
{
    uint64_t wall_us = end_unix_us - sample->time_unix_us;
    sample->duration_us = sample->weight_us[MODE_WALL] = wall_us;
    sample->weight_us[MODE_WAIT] =
        sample->state == THREAD_RUNNING ? MIN(queue_us, wall_us) : wall_us;
}

static void add_unsampled(struct profile *profile, uint32_t thread, uint64_t cpu_us)
{
    struct profile_sample row = {
        .time_unix_us = profile_thread(profile, thread)->end_unix_us,
        .weight_us[MODE_CPU] = cpu_us,
        .thread = thread,
        .stack = PROFILE_UNSAMPLED,
        .state = THREAD_RUNNING,
    };
    rows_append(profile->samples, &row);
}

struct creditee {
    const struct timeline *timeline;
    uint32_t thread;
};

static void credit(void *context, uint32_t number, uint64_t cpu_us)
{
    const struct creditee *creditee = context;
    struct profile *profile = creditee->timeline->profile;
    if (!number) {
        add_unsampled(profile, creditee->thread, cpu_us);
        return;
    }
    struct profile_sample *sample = profile_sample(profile, number);
    struct profile_recording *recording = profile_recording(profile, creditee->timeline->recording);
    sample->weight_us[MODE_CPU] += cpu_us;
    recording->calls_us += sample->call ? cpu_us : 0;
}

/* A sleeper that has been woken looks the same until it has had a core. If that took longer than a
 * tick, the end of its sleep was a wait for one. */
static void split_off_wakeup(struct timeline *timeline, struct thread_account *thread,
                             uint64_t queue_us)
{
    struct profile *profile = timeline->profile;
    struct profile_sample *sleep = profile_sample(profile, thread->last_sample);
    uint64_t interval_us =
        profile_recording(profile, timeline->recording)->start.interval_ns / 1000;
    if (sleep->state != THREAD_SLEEPING || queue_us <= interval_us ||
        queue_us >= timeline->now_unix_us - sleep->time_unix_us)
        return;
    struct profile_sample woken = {.time_unix_us = timeline->now_unix_us - queue_us,
                                   .thread = sleep->thread,
                                   .stack = sleep->stack,
                                   .state = THREAD_WOKEN};
    close_sample(sleep, woken.time_unix_us, 0);
    thread->last_sample = rows_append(profile->samples, &woken);
}

static void add_sample(struct timeline *timeline, const struct record_sample *sample)
{
    struct profile *profile = timeline->profile;
    struct thread_account *thread = thread_account(timeline, sample->thread);
    bool running = sample->state == THREAD_RUNNING;
    if (thread->last_sample) {
        split_off_wakeup(timeline, thread, sample->queue_us);
        close_sample(profile_sample(profile, thread->last_sample), timeline->now_unix_us,
                     running ? sample->queue_us : 0);
    }
    charge(timeline, thread, sample->cpu_us);
    struct profile_sample row = {
        .time_unix_us = timeline->now_unix_us,
        .thread = timeline->threads_before + sample->thread,
        .stack = merger_row(timeline->merger, RECORD_STACK, sample->stack),
        .call = merger_row(timeline->merger, RECORD_CALL, sample->call),
        .object = merger_row(timeline->merger, RECORD_OBJECT, sample->object),
        .state = sample->state,
        .timed = sample->timed,
        .wchan = merger_row(timeline->merger, RECORD_LOCATION, sample->wchan),
        .queued = sample->queued,
        .from_afar = sample->from_afar,
    };
    thread->last_sample = rows_append(profile->samples, &row);
    cpu_spreader_add(&thread->cpu, sample, timeline->now_unix_us, thread->last_sample,
                     (struct cpu_creditor){credit, &(struct creditee){timeline, row.thread}});
}

static void end_thread(struct timeline *timeline, uint64_t number, uint64_t cpu_us)
{
    struct profile *profile = timeline->profile;
    struct thread_account *thread = thread_account(timeline, number);
    uint64_t end_unix_us = process_account(timeline, thread->process)->ended
                               ? process_row(timeline, thread->process)->end_unix_us
                               : timeline->now_unix_us;
    thread->ended = true;
    profile_thread(profile, timeline->threads_before + number)->end_unix_us = end_unix_us;
    if (thread->last_sample)
        close_sample(profile_sample(profile, thread->last_sample), end_unix_us, 0);
    charge(timeline, thread, cpu_us);
    struct creditee creditee = {timeline, timeline->threads_before + number};
    cpu_spreader_settle(&thread->cpu, cpu_us, (struct cpu_creditor){credit, &creditee});
    cpu_spreader_clear(&thread->cpu);
}

static void add_lock(struct timeline *timeline, struct record_lock lock)
{
    lock.process += timeline->processes_before;
    lock.holder += lock.holder ? timeline->threads_before : 0;
    hold_log_add(timeline->holds, lock, timeline->now_unix_us);
}

void timeline_add(struct timeline *timeline, const struct record *record)
{
    struct profile_recording *recording = profile_recording(timeline->profile, timeline->recording);
    switch (record->type) {
    case RECORD_START:
        add_start(timeline, &record->start);
        break;
    case RECORD_TICK:
        timeline->now_unix_us += record->tick.elapsed_us;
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
        end_thread(timeline, record->thread_end.thread, record->thread_end.cpu_us);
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

/* The two kinds of clock jitter against each other, so only their totals are compared. */
static void add_unseen_threads(struct timeline *timeline, uint64_t number)
{
    const struct process_account *account = process_account(timeline, number);
    if (account->own_clock_us <= account->thread_clocks_us)
        return;
    struct profile_thread stand_in = {
        .process = timeline->processes_before + number,
        .name = pooled(timeline, LABEL_UNSAMPLED),
        .start_unix_us = process_row(timeline, number)->start_unix_us,
        .end_unix_us = process_row(timeline, number)->end_unix_us,
    };
    add_unsampled(timeline->profile, rows_append(timeline->profile->threads, &stand_in),
                  account->own_clock_us - account->thread_clocks_us);
}

void timeline_finish(struct timeline *timeline)
{
    for (unsigned number = 1; number < timeline->threads->len; number++)
        if (!thread_account(timeline, number)->ended)
            end_thread(timeline, number, 0);
    for (unsigned number = 1; number < timeline->processes->len; number++) {
        if (!process_account(timeline, number)->ended)
            end_process(timeline, number);
        add_unseen_threads(timeline, number);
    }
    g_array_unref(timeline->processes);
    g_array_unref(timeline->threads);
    g_free(timeline);
}
