#include "symbolize/live/snapshot.h"

#include "symbolize/tables/row_index.h"

struct taking {
    struct live_snapshot *snapshot;
    uint64_t start_us;
};

static void clear_thread(void *pointer)
{
    struct snapshot_thread *thread = pointer;
    g_free(thread->name);
    g_free(thread->call);
}

static void clear_path(void *pointer)
{
    g_bytes_unref(((struct weighed_path *)pointer)->path);
}

static void add_unsampled(struct live_snapshot *snapshot, uint32_t tid, uint64_t cpu_us)
{
    struct weighed_path row = {g_bytes_new(&(uint32_t){LIVE_UNSAMPLED}, sizeof(uint32_t)), tid,
                               .weight_us[MODE_CPU] = cpu_us};
    rows_append(snapshot->paths, &row);
}

/* Whether what was used up to a moment lies in the window. */
static bool is_within(const struct taking *taking, uint64_t time_us)
{
    return time_us > taking->start_us || taking->start_us == 0;
}

static uint32_t function_to_show(const struct glossary *glossary, const struct live_sample *sample)
{
    size_t bytes;
    const uint32_t *path = g_bytes_get_data(sample->path, &bytes);
    const char *home = glossary_function(glossary, path[0]).module;
    for (size_t level = 1; sample->state != THREAD_RUNNING && level < bytes / sizeof *path; level++)
        if (path[level] != LIVE_TRUNCATED &&
            glossary_function(glossary, path[level]).module != home)
            return path[level];
    return path[0];
}

static struct weighed_path weigh_sample(const struct taking *taking,
                                        const struct live_thread *thread, unsigned index)
{
    const struct live_sample *sample = &g_array_index(thread->samples, struct live_sample, index);
    uint64_t end_us = index + 1 < thread->samples->len
                          ? sample[1].time_us
                          : MIN(thread->end_us, taking->snapshot->clock_us);
    uint64_t wall_us = end_us - MIN(end_us, MAX(sample->time_us, taking->start_us));
    return (struct weighed_path){
        .path = g_bytes_ref(sample->path),
        .tid = thread->tid,
        .weight_us[MODE_WALL] = wall_us,
        .weight_us[MODE_WAIT] =
            sample->state == THREAD_RUNNING ? MIN(sample->queue_us, wall_us) : wall_us,
    };
}

/* The spreader may give time from within the window to samples before it, and the other way round.
 * So it decides the shares, and the thread's clock the amount. */
static void add_paths(const struct taking *taking, const struct live_thread *thread,
                      struct snapshot_thread *row)
{
    struct live_snapshot *snapshot = taking->snapshot;
    const struct live_sample *samples = (const void *)thread->samples->data;
    g_autoptr(GArray) credits = live_thread_credits(thread);
    uint64_t *credits_us = (void *)credits->data;
    uint64_t cpu_us = thread->last_cpu_us, credited_us = 0, held_ns = 0;
    for (unsigned index = 0; index < credits->len; index++) {
        bool within = is_within(taking, samples[index].time_us);
        credits_us[index] *= within;
        credited_us += credits_us[index];
        cpu_us += samples[index].cpu_us * within;
        held_ns += samples[index].pause_ns * within;
    }
    double scale = credited_us ? (double)cpu_us / credited_us : 0;
    for (unsigned index = 0; index < credits->len; index++) {
        struct weighed_path path = weigh_sample(taking, thread, index);
        path.weight_us[MODE_CPU] = (uint64_t)((double)credits_us[index] * scale + 0.5);
        row->weight_us[MODE_WALL] += path.weight_us[MODE_WALL];
        row->weight_us[MODE_WAIT] += path.weight_us[MODE_WAIT];
        rows_append(snapshot->paths, &path);
    }
    if (credited_us == 0)
        add_unsampled(snapshot, thread->tid, cpu_us);
    row->weight_us[MODE_CPU] = cpu_us;
    snapshot->cpu_us += cpu_us;
    snapshot->overhead = MAX(snapshot->overhead, held_ns / 1e3 / MAX(snapshot->span_us, 1));
}

static void add_thread(void *number G_GNUC_UNUSED, void *pointer, void *context)
{
    const struct taking *taking = context;
    const struct live_thread *thread = pointer;
    if (!is_within(taking, thread->end_us))
        return;
    struct snapshot_thread row = {thread->tid, THREAD_RUNNING, g_strdup(thread->name),
                                  .call = g_strdup(thread->call ?: "")};
    if (thread->samples->len > 0) {
        const struct live_sample *last =
            &g_array_index(thread->samples, struct live_sample, thread->samples->len - 1);
        row.state = last->state;
        row.function = function_to_show(taking->snapshot->glossary, last);
    }
    /* The end of the recording ends every thread, at its very last moment. */
    if (thread->end_us < taking->snapshot->clock_us)
        row.state = THREAD_STATE_LIMIT;
    add_paths(taking, thread, &row);
    rows_append(taking->snapshot->threads, &row);
}

static int compare_threads(const void *left_pointer, const void *right_pointer)
{
    const struct snapshot_thread *left = left_pointer, *right = right_pointer;
    if (left->weight_us[MODE_CPU] != right->weight_us[MODE_CPU])
        return left->weight_us[MODE_CPU] > right->weight_us[MODE_CPU] ? -1 : 1;
    return (left->tid > right->tid) - (left->tid < right->tid);
}

static char *make_title(const struct live_window *window)
{
    const char *first = g_hash_table_lookup(window->processes, GSIZE_TO_POINTER(1)) ?: "";
    unsigned count = g_hash_table_size(window->processes);
    return count > 1 ? g_strdup_printf("%s and %u more", first, count - 1) : g_strdup(first);
}

struct live_snapshot *live_snapshot_take(const struct live_window *window)
{
    const struct live_totals *start = live_window_start(window);
    struct live_snapshot snapshot = {
        .glossary = window->glossary,
        .title = make_title(window),
        .clock_us = window->now.time_us,
        .span_us = window->now.time_us - start->time_us,
        .ticks = window->now.ticks - start->ticks,
        .cores = window->cores,
        .threads = g_array_new(false, false, sizeof(struct snapshot_thread)),
        .paths = g_array_new(false, false, sizeof(struct weighed_path)),
    };
    g_array_set_clear_func(snapshot.threads, clear_thread);
    g_array_set_clear_func(snapshot.paths, clear_path);
    g_hash_table_foreach(window->threads, add_thread, &(struct taking){&snapshot, start->time_us});
    g_array_sort(snapshot.threads, compare_threads);
    int64_t unseen_us = window->clock_lead_us - (int64_t)start->unseen_cpu_us;
    if (unseen_us > 0) {
        add_unsampled(&snapshot, 0, unseen_us);
        snapshot.cpu_us += unseen_us;
    }
    return g_memdup2(&snapshot, sizeof snapshot);
}

void live_snapshot_destroy(struct live_snapshot *snapshot)
{
    g_free(snapshot->title);
    g_array_unref(snapshot->threads);
    g_array_unref(snapshot->paths);
    g_free(snapshot);
}
