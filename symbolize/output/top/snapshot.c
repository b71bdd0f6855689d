#include "symbolize/output/top/snapshot.h"

#include "lib/base/row_index.h"
#include "symbolize/profile/weights/account_range.h"

struct taking {
    struct live_snapshot *snapshot;
    const struct stream_clock *clock;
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

/* Whether what was used up to a moment lies in the window. */
static bool is_within(const struct taking *taking, uint64_t time_us)
{
    return time_us > taking->start_us || taking->start_us == 0;
}

static uint32_t function_to_show(const struct glossary *glossary, const struct live_thread *thread)
{
    size_t bytes;
    const uint32_t *path = g_bytes_get_data(thread->paths->pdata[thread->paths->len - 1], &bytes);
    const char *home = glossary_function(glossary, path[0]).module;
    for (size_t level = 1; thread->state != THREAD_RUNNING && level < bytes / sizeof *path; level++)
        if (path[level] != LIVE_TRUNCATED &&
            glossary_function(glossary, path[level]).module != home)
            return path[level];
    return path[0];
}

/* A copy, closed as if the thread ended now. */
static struct history weigh_thread(const struct taking *taking, const struct live_thread *thread)
{
    struct history history = {g_array_copy(thread->history.intervals), thread->history.ticks};
    if (thread->end_us == UINT64_MAX)
        history_close(&history, NULL, taking->clock);
    history_weigh(&history, taking->clock);
    return history;
}

static void add_paths(const struct taking *taking, const struct live_thread *thread,
                      struct snapshot_thread *row)
{
    struct live_snapshot *snapshot = taking->snapshot;
    struct history history = weigh_thread(taking, thread);
    struct account_range range = {taking->start_us, .to_us = snapshot->clock_us};
    uint64_t held_us = 0;
    for (unsigned number = 0; number < thread->paths->len; number++)
        account_range_measure(&range, history_at(&history, number));
    for (unsigned number = 0; number < thread->paths->len; number++) {
        struct interval *interval = history_at(&history, number);
        held_us += is_within(taking, interval->time_us) ? interval->pause_us : 0;
        account_range_cut(&range, interval);
        uint64_t cpu_us = interval->weight_us[TIME_ON_CORE];
        uint64_t wait_us = interval->weight_us[TIME_CORE_WAIT] + interval->weight_us[TIME_BLOCKED];
        struct weighed_path path = {
            interval->role == ROLE_GAP && interval->is_state_only
                ? glossary_path(snapshot->glossary, 0)
                : g_bytes_ref(thread->paths->pdata[number]),
            thread->tid,
            {[MODE_CPU] = cpu_us, [MODE_WALL] = cpu_us + wait_us, [MODE_WAIT] = wait_us}};
        for (enum time_mode mode = 0; mode < MODE_LIMIT; mode++)
            row->weight_us[mode] += path.weight_us[mode];
        rows_append(snapshot->paths, &path);
    }
    history_deinit(&history);
    snapshot->cpu_us += row->weight_us[MODE_CPU];
    snapshot->overhead = MAX(snapshot->overhead, (double)held_us / MAX(snapshot->span_us, 1));
}

static void add_thread(void *number G_GNUC_UNUSED, void *pointer, void *context)
{
    const struct taking *taking = context;
    const struct live_thread *thread = pointer;
    if (!is_within(taking, thread->end_us))
        return;
    struct snapshot_thread row = {thread->tid, thread->state, g_strdup(thread->name),
                                  .call = g_strdup(thread->call ?: "")};
    if (thread->paths->len > 1)
        row.function = function_to_show(taking->snapshot->glossary, thread);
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
        .quota_cores = live_window_quota_cores(window),
        .threads = g_array_new(false, false, sizeof(struct snapshot_thread)),
        .paths = g_array_new(false, false, sizeof(struct weighed_path)),
    };
    g_array_set_clear_func(snapshot.threads, clear_thread);
    g_array_set_clear_func(snapshot.paths, clear_path);
    g_hash_table_foreach(window->threads, add_thread,
                         &(struct taking){&snapshot, &window->clock, start->time_us});
    g_array_sort(snapshot.threads, compare_threads);
    int64_t unseen_us = window->clock_lead_us - (int64_t)start->unseen_cpu_us;
    if (unseen_us > 0) {
        struct weighed_path path = {live_unsampled_path(),
                                    .weight_us = {[MODE_CPU] = unseen_us, [MODE_WALL] = unseen_us}};
        rows_append(snapshot.paths, &path);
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
