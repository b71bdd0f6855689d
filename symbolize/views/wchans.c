#include "symbolize/views/wchans.h"

#include "lib/base/row_index.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/waiting.h"

static const struct column columns[] = {
    {"SHARE", COLUMN_SHARE, "wait_share"},
    {"TIME", COLUMN_TIME, "wait_us"},
    {"IDLE", COLUMN_FLAG, "idle"},
    {"CAUSE", COLUMN_WORD, "cause"},
    {"KERNEL FUNCTION", COLUMN_NAME, "wchan"},
    {"CALL", COLUMN_DETAIL, "call"},
    {"FROM", COLUMN_DETAIL, "function"},
    {NOT_IN_TEXT, COLUMN_DETAIL, "threads"},
    {NOT_IN_TEXT, COLUMN_COUNT, "thread_count"},
    {0},
};

struct wchan_group {
    const char *wchan;
    uint32_t idle;
    uint32_t cause;
    uint32_t call;
    uint32_t function;
    /* Not part of the key: */
    uint64_t time_us;
    struct crowd threads;
};

static int compare_groups(const void *left_pointer, const void *right_pointer)
{
    const struct wchan_group *left = left_pointer, *right = right_pointer;
    return (int)left->idle - (int)right->idle
               ?: (left->time_us < right->time_us) - (left->time_us > right->time_us);
}

static GArray *group_by_wchan(const struct waits_view *view)
{
    const struct profile *profile = view->profile;
    GArray *groups = rows_create(sizeof(struct wchan_group));
    struct row_index *index = row_index_create(groups, offsetof(struct wchan_group, time_us));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t wait_us = sample->weight_us[MODE_WAIT];
        if (wait_us == 0 || sample->cause == CAUSE_CORE || !*wchan_name(profile, sample))
            continue;
        struct wchan_group key = {
            .wchan = wchan_name(profile, sample),
            .idle = wait_is_idle(profile, sample),
            .cause = sample->cause,
            .call = sample->call,
            .function = profile_frame(profile, program_frame(profile, sample->stack))->function,
        };
        uint32_t row = row_index_add(index, &key);
        struct wchan_group *group = &g_array_index(groups, struct wchan_group, row);
        group->time_us += wait_us;
        census_add(view->census, &group->threads, sample->thread, wait_us);
    }
    row_index_destroy(index);
    g_array_sort(g_array_remove_index(groups, 0), compare_groups);
    return groups;
}

static void add_group(const struct waits_view *view, struct block *table,
                      const struct wchan_group *group)
{
    union cell cells[] = {{group->time_us},
                          {group->time_us},
                          {group->idle},
                          {.text = wait_cause_name(group->cause)},
                          {.text = group->wchan},
                          {.text = profile_call(view->profile, group->call)},
                          name_cell(view->profile, group->function),
                          crowd_cell(view, &group->threads),
                          {group->threads.count}};
    table_add_row(table, (struct row_shape){0}, cells);
}

void add_wchan_table(const struct waits_view *view)
{
    const struct view_request *request = view->request;
    g_autoptr(GArray) groups = group_by_wchan(view);
    if (groups->len > 0)
        document_add_text(request->document, BLOCK_TITLE, "Waits by kernel function");
    struct block *table = document_add_table(request->document, "wchans", columns);
    size_t shown[2] = {0};
    for (unsigned rank = 0; rank < groups->len; rank++) {
        const struct wchan_group *group = &g_array_index(groups, struct wchan_group, rank);
        if (passes_threshold(request, group->time_us) &&
            passes_limit(request, shown[group->idle]++))
            add_group(view, table, group);
    }
    add_omission(request, groups->len - table->shapes->len, "row");
}
