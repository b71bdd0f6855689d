#include "lib/base/row_index.h"
#include "symbolize/views/thread_times.h"

struct thread_function {
    uint32_t thread;
    uint32_t function;
    uint64_t self_us;
};

static uint32_t leaf_function(const struct profile *profile, uint32_t stack)
{
    const struct profile_location *location =
        profile_location(profile, profile_stack(profile, stack)->location);
    return profile_frame(profile, location->first_frame + location->frame_count - 1)->function;
}

static void add_samples(const struct view_request *request, struct thread_time *times)
{
    const struct profile *profile = request->profile;
    g_autoptr(GArray) pairs = rows_create(sizeof(struct thread_function));
    struct row_index *index = row_index_create(pairs, offsetof(struct thread_function, self_us));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        struct thread_time *time = &times[sample->thread - 1];
        uint64_t weight_us = sample_weight_us(sample, request->selection);
        time->selected_us += weight_us;
        for (int mode = 0; mode < MODE_LIMIT; mode++)
            time->mode_us[mode] += sample->weight_us[mode];

        struct thread_function key = {sample->thread, leaf_function(profile, sample->stack), 0};
        uint32_t row = row_index_add(index, &key);
        uint64_t self_us = g_array_index(pairs, struct thread_function, row).self_us += weight_us;
        if (self_us > time->hottest_us) {
            time->hottest_us = self_us;
            time->hottest_function = key.function;
        }
    }
    row_index_destroy(index);
}

static int compare_times(const void *left_pointer, const void *right_pointer)
{
    const struct thread_time *left = left_pointer, *right = right_pointer;
    return (left->selected_us < right->selected_us) - (left->selected_us > right->selected_us);
}

GArray *thread_times(const struct view_request *request)
{
    GArray *ranking = g_array_new(false, true, sizeof(struct thread_time));
    for (uint32_t thread = 1; thread < request->profile->threads->len; thread++)
        g_array_append_vals(ranking, &(struct thread_time){.thread = thread}, 1);
    add_samples(request, (struct thread_time *)(void *)ranking->data);
    unsigned kept = 0;
    for (unsigned index = 0; index < ranking->len; index++)
        if (!profile_thread(request->profile, index + 1)->left_out)
            g_array_index(ranking, struct thread_time, kept++) =
                g_array_index(ranking, struct thread_time, index);
    g_array_sort(g_array_set_size(ranking, kept), compare_times);
    return ranking;
}

static void add_row(const struct view_request *request, struct block *table,
                    const struct thread_time *time)
{
    const struct profile *profile = request->profile;
    const struct profile_thread *thread = profile_thread(profile, time->thread);
    const struct profile_process *process = profile_process(profile, thread->process);
    bool several_processes = profile->processes->len > 2;
    union cell cells[] = {
        {time->selected_us},
        {time->mode_us[MODE_CPU]},
        {time->mode_us[MODE_WAIT]},
        {time->mode_us[MODE_WALL]},
        {several_processes ? process->pid : 0},
        {process->pid},
        {thread->tid},
        {.text = thread->name},
        {.text = process->name},
        {.text = time->hottest_us ? profile_function(profile, time->hottest_function)->name : ""},
    };
    table_add_row(table, (struct row_shape){0}, cells);
}

void add_thread_table(const struct view_request *request, const GArray *ranking, unsigned count)
{
    static const struct column columns[] = {
        {"SHARE", COLUMN_SHARE, "share"},
        {"CPU", COLUMN_TIME, "cpu_us"},
        {"WAIT", COLUMN_TIME, "wait_us"},
        {"WALL", COLUMN_TIME, "wall_us"},
        {"PID", COLUMN_NUMBER, NULL},
        {NOT_IN_TEXT, COLUMN_NUMBER, "pid"},
        {"TID", COLUMN_NUMBER, "tid"},
        {"THREAD", COLUMN_NAME, "thread"},
        {NOT_IN_TEXT, COLUMN_DETAIL, "process"},
        {"MOSTLY IN", COLUMN_DETAIL, "top_function"},
        {0},
    };
    struct block *table = document_add_table(request->document, "threads", columns);
    for (unsigned rank = 0; rank < count; rank++)
        add_row(request, table, &g_array_index(ranking, struct thread_time, rank));
}

bool view_threads(const struct view_request *request, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) ranking = thread_times(request);
    unsigned count = 0;
    while (
        count < ranking->len && passes_limit(request, count) &&
        (request->pruning.threshold == 0 ||
         passes_threshold(request, g_array_index(ranking, struct thread_time, count).selected_us)))
        count++;
    add_title(request, "Threads");
    add_thread_table(request, ranking, count);
    add_omission(request, ranking->len - count, "thread");
    return true;
}
