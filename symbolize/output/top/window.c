#include "symbolize/output/top/window.h"

#include <inttypes.h>

#include "lib/base/row_index.h"

enum {
    /* The start of the window moves in about so many steps over its span. */
    HISTORY_STEPS = 1000,
    TRIMS_PER_SPAN = 10,
    BYTES_PER_PATH = 80, /* of GBytes and of malloc */
    BYTES_PER_THREAD = 512,
    QUOTA_LIFE_US = 1000000, /* one that is lifted has no more records */
};

static void destroy_thread(void *pointer)
{
    struct live_thread *thread = pointer;
    history_deinit(&thread->history);
    g_ptr_array_unref(thread->paths);
    g_free(thread->name);
    g_free(thread->call);
    g_free(thread);
}

struct live_window *live_window_create(uint64_t span_us)
{
    struct live_window window = {
        .span_us = span_us,
        .glossary = glossary_create(),
        .threads = g_hash_table_new_full(NULL, NULL, NULL, destroy_thread),
        .processes = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .history = rows_create(sizeof(struct live_totals)),
    };
    return g_memdup2(&window, sizeof window);
}

void live_window_destroy(struct live_window *window)
{
    glossary_destroy(window->glossary);
    g_hash_table_unref(window->threads);
    g_hash_table_unref(window->processes);
    g_array_unref(window->history);
    g_free(window);
}

uint64_t live_window_clock_us(const struct live_window *window)
{
    return window->now.time_us;
}

static struct live_totals *totals_at(const struct live_window *window, unsigned step)
{
    return &g_array_index(window->history, struct live_totals, step);
}

const struct live_totals *live_window_start(const struct live_window *window)
{
    unsigned step = 0;
    while (step + 1 < window->history->len &&
           totals_at(window, step + 1)->time_us + window->span_us <= window->now.time_us)
        step++;
    return totals_at(window, step);
}

GBytes *live_unsampled_path(void)
{
    static const uint32_t path[] = {LIVE_UNSAMPLED};
    return g_bytes_new_static(path, sizeof path);
}

static size_t sample_bytes(GBytes *path)
{
    return sizeof(struct interval) + sizeof(void *) + BYTES_PER_PATH + g_bytes_get_size(path);
}

/* Returns whether nothing is left of the thread. */
static int trim_thread(void *number G_GNUC_UNUSED, void *pointer, void *context)
{
    struct live_window *window = context;
    struct live_thread *thread = pointer;
    uint64_t start_us = totals_at(window, 0)->time_us;
    bool gone = thread->end_us <= start_us;
    unsigned count = 0, samples = thread->paths->len - 1;
    while (count < samples &&
           (gone ||
            (count + 1 < samples && history_at(&thread->history, count + 2)->time_us <= start_us)))
        window->sample_bytes -= sample_bytes(thread->paths->pdata[++count]);
    if (gone) {
        window->sample_bytes -= BYTES_PER_THREAD;
        return true;
    }
    history_forget(&thread->history, count);
    g_ptr_array_remove_range(thread->paths, 1, count);
    return false;
}

static void trim(struct live_window *window, unsigned steps)
{
    g_array_remove_range(window->history, 0, steps);
    g_hash_table_foreach_remove(window->threads, trim_thread, window);
    window->next_trim_us = window->now.time_us + window->span_us / TRIMS_PER_SPAN;
}

static void add_tick(struct live_window *window, const struct record_tick *tick)
{
    GArray *history = window->history;
    bool full = window->sample_bytes > (uint64_t)LIVE_MAX_MIB << 20;
    uint64_t step_us = (window->now.time_us - totals_at(window, 0)->time_us) / HISTORY_STEPS;
    if (full || window->now.time_us > totals_at(window, history->len - 1)->time_us + step_us)
        rows_append(history, &window->now);
    stream_clock_tick(&window->clock, tick);
    window->now.time_us = window->clock.now_us;
    window->now.ticks += tick->taken;
    if (full)
        trim(window, MAX(history->len / TRIMS_PER_SPAN, 1));
    else if (window->now.time_us >= window->next_trim_us)
        trim(window, live_window_start(window) - totals_at(window, 0));
}

static void add_process(struct live_window *window, const struct record_process *process)
{
    g_hash_table_insert(window->processes, GSIZE_TO_POINTER(process->process),
                        g_strdup_printf("%s (%" PRIu64 ")", process->name, process->pid));
    window->cores = MAX(window->cores, process->cores);
}

static void add_cgroup(struct live_window *window, const struct record_cgroup *cgroup)
{
    if (cgroup->cpuset_cores && g_hash_table_size(window->processes) == 1)
        window->cores = MIN(window->cores, cgroup->cpuset_cores);
}

static void add_quota(struct live_window *window, const struct record_quota *quota)
{
    double cores = (double)quota->quota_us / (double)quota->period_us;
    if (window->now.time_us > window->quota_at_us || cores < window->quota_cores)
        window->quota_cores = cores;
    window->quota_at_us = window->now.time_us;
}

double live_window_quota_cores(const struct live_window *window)
{
    return window->now.time_us - window->quota_at_us <= QUOTA_LIFE_US ? window->quota_cores : 0;
}

static void add_process_cpu(struct live_window *window, uint64_t cpu_us)
{
    window->clock_lead_us += (int64_t)cpu_us;
    window->now.unseen_cpu_us = MAX((int64_t)window->now.unseen_cpu_us, window->clock_lead_us);
}

static struct live_thread *find_thread(const struct live_window *window, uint64_t number)
{
    return g_hash_table_lookup(window->threads, GSIZE_TO_POINTER(number));
}

static void add_thread(struct live_window *window, const struct record_thread *record)
{
    struct live_thread *thread = find_thread(window, record->thread);
    if (!thread) {
        thread = g_new(struct live_thread, 1);
        *thread = (struct live_thread){
            .paths = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
            .end_us = UINT64_MAX,
        };
        history_init(&thread->history, &window->clock);
        g_ptr_array_add(thread->paths, live_unsampled_path());
        g_hash_table_insert(window->threads, GSIZE_TO_POINTER(record->thread), thread);
        window->sample_bytes += BYTES_PER_THREAD;
    }
    thread->tid = record->tid;
    g_free(thread->name);
    thread->name = g_strdup(record->name);
}

static GBytes *path_of(const struct live_window *window, const struct live_thread *thread,
                       const struct record_sample *record)
{
    if (sample_is_state_only(record))
        return g_bytes_ref(thread->paths->pdata[thread->paths->len - 1]);
    return sample_is_unsought(record) ? live_unsampled_path()
                                      : glossary_path(window->glossary, record->stack);
}

static void add_sample(struct live_window *window, const struct record_sample *record)
{
    struct live_thread *thread = find_thread(window, record->thread);
    GBytes *path = path_of(window, thread, record);
    g_ptr_array_add(thread->paths, path);
    history_add(&thread->history, record, &window->clock);
    window->sample_bytes += sample_bytes(path);
    window->clock_lead_us -= (int64_t)record->cpu_us;
    thread->state = record->state;
    g_free(thread->call);
    thread->call = glossary_call(window->glossary, record);
}

static void end_thread(struct live_window *window, const struct record_thread_end *end)
{
    struct live_thread *thread = find_thread(window, end->thread);
    thread->end_us = window->now.time_us;
    history_close(&thread->history, end, &window->clock);
    window->clock_lead_us -= (int64_t)end->cpu_us;
}

void live_window_add(struct live_window *window, const struct record *record)
{
    switch (record->type) {
    case RECORD_START:
        window->clock.interval_us = record->start.interval_ns / 1000;
        break;
    case RECORD_TICK:
        add_tick(window, &record->tick);
        break;
    case RECORD_PROCESS:
        add_process(window, &record->process);
        break;
    case RECORD_PROCESS_CPU:
        add_process_cpu(window, record->process_cpu.cpu_us);
        break;
    case RECORD_CGROUP:
        add_cgroup(window, &record->cgroup);
        break;
    case RECORD_QUOTA:
        add_quota(window, &record->quota);
        break;
    case RECORD_THREAD:
        add_thread(window, &record->thread);
        break;
    case RECORD_THREAD_END:
        end_thread(window, &record->thread_end);
        break;
    case RECORD_SAMPLE:
        add_sample(window, &record->sample);
        break;
    default:
        glossary_add(window->glossary, record);
    }
}
