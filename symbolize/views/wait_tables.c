#include "symbolize/views/wait_tables.h"

#include "symbolize/profile/waiting.h"

enum {
    /* They only repeat where the CPU time went. */
    MAX_RUNNABLE_SITES = 3
};

static const struct column cause_columns[] = {
    {"SHARE", COLUMN_FRACTION, "wait_share"},
    {"TIME", COLUMN_TIME, "wait_us"},
    {"IDLE", COLUMN_FLAG, "idle"},
    {"CAUSE", COLUMN_NAME, "cause"},
    {"THREADS", COLUMN_DETAIL, "threads"},
    {NOT_IN_TEXT, COLUMN_COUNT, "thread_count"},
    {0},
};

static const struct column object_columns[] = {
    {"SHARE", COLUMN_FRACTION, "wait_share"},
    {"TIME", COLUMN_TIME, "wait_us"},
    {"IDLE", COLUMN_FLAG, "idle"},
    {"CAUSE", COLUMN_WORD, "cause"},
    {"PID", COLUMN_NUMBER, NULL},
    {NOT_IN_TEXT, COLUMN_NUMBER, "pid"},
    {"OBJECT", COLUMN_NAME, "object"},
    {"THREADS", COLUMN_DETAIL, "threads"},
    {NOT_IN_TEXT, COLUMN_COUNT, "thread_count"},
    {"MOSTLY IN", COLUMN_DETAIL, "function"},
    {0},
};

static const struct column site_columns[] = {
    {"SHARE", COLUMN_FRACTION, "wait_share"},
    {"TIME", COLUMN_TIME, "wait_us"},
    {"IDLE", COLUMN_FLAG, "idle"},
    {"CAUSE", COLUMN_WORD, "cause"},
    FUNCTION_COLUMNS,
    {NOT_IN_TEXT, COLUMN_DETAIL, "threads"},
    {NOT_IN_TEXT, COLUMN_COUNT, "thread_count"},
    {0},
};

static const struct column call_columns[] = {
    {"OF CPU", COLUMN_FRACTION, "cpu_share"},
    {"TIME", COLUMN_TIME, "cpu_us"},
    {"CALL", COLUMN_WORD, "call"},
    FUNCTION_COLUMNS,
    {NOT_IN_TEXT, COLUMN_DETAIL, "threads"},
    {NOT_IN_TEXT, COLUMN_COUNT, "thread_count"},
    {0},
};

static union cell taken_text(const struct waits_view *view, char *text)
{
    union cell cell = {.text = document_printf(view->request->document, "%s", text)};
    g_free(text);
    return cell;
}

union cell crowd_cell(const struct waits_view *view, const struct crowd *crowd)
{
    return taken_text(view, census_label(view->census, crowd));
}

union cell name_cell(const struct profile *profile, uint32_t function)
{
    return (union cell){.text = function ? profile_function(profile, function)->name : ""};
}

/* As FUNCTION_CELLS, but for the line of a call. */
#define SITE_CELLS(view, group)                                                                    \
    name_cell((view)->profile, (group)->function), site_cell(view, group),                         \
        {.text = profile_frame((view)->profile, (group)->frame)->file}, {(group)->line},           \
        module_cell((view)->request, (group)->function)

static union cell site_cell(const struct waits_view *view, const struct wait_group *group)
{
    if (group->line == 0)
        return (union cell){.text = profile_function(view->profile, group->function)->file_name};
    g_autofree char *file_name =
        g_path_get_basename(profile_frame(view->profile, group->frame)->file);
    return taken_text(view, g_strdup_printf("%s:%u", file_name, group->line));
}

static void add_cause(const struct waits_view *view, struct block *table,
                      const struct wait_group *group, double share)
{
    union cell cells[] = {{.real = share},
                          {group->time_us},
                          {group->idle},
                          {.text = wait_cause_name(group->cause)},
                          crowd_cell(view, &group->threads),
                          {group->threads.count}};
    table_add_row(table, (struct row_shape){0}, cells);
}

static void add_object(const struct waits_view *view, struct block *table,
                       const struct wait_group *group, double share)
{
    const struct profile *profile = view->profile;
    uint32_t pid = profile_process(profile, group->process)->pid;
    union cell cells[] = {{.real = share},
                          {group->time_us},
                          {group->idle},
                          {.text = wait_cause_name(group->cause)},
                          {profile->processes->len > 2 ? pid : 0},
                          {pid},
                          {.text = group->object_name},
                          crowd_cell(view, &group->threads),
                          {group->threads.count},
                          name_cell(profile, profile_frame(profile, group->frame)->function)};
    table_add_row(table, (struct row_shape){0}, cells);
}

static void add_site(const struct waits_view *view, struct block *table,
                     const struct wait_group *group, double share)
{
    union cell cells[] = {{.real = share},         {group->time_us},
                          {group->idle},           {.text = wait_cause_name(group->cause)},
                          SITE_CELLS(view, group), crowd_cell(view, &group->threads),
                          {group->threads.count}};
    table_add_row(table, (struct row_shape){0}, cells);
}

static void add_call(const struct waits_view *view, struct block *table,
                     const struct wait_group *group, double share)
{
    union cell cells[] = {{.real = share},
                          {group->time_us},
                          {.text = profile_call(view->profile, group->call)},
                          SITE_CELLS(view, group),
                          crowd_cell(view, &group->threads),
                          {group->threads.count}};
    table_add_row(table, (struct row_shape){0}, cells);
}

static const struct section {
    const char *title;
    const char *key;
    const char *row_name;
    const struct column *columns;
    void (*add_row)(const struct waits_view *view, struct block *table,
                    const struct wait_group *group, double share);
} sections[] = {
    [WAITS_BY_CAUSE] = {NULL, "causes", "cause", cause_columns, add_cause},
    [WAITS_BY_OBJECT] = {"Waits by object", "objects", "object", object_columns, add_object},
    [WAITS_BY_SITE] = {"Waits by call site", "sites", "site", site_columns, add_site},
    [CPU_BY_CALL] = {"Running inside system calls", "calls", "call", call_columns, add_call},
};

/* Idle waits have a limit of their own, so that neither kind can push the other out. */
void add_wait_table(const struct waits_view *view, enum wait_grouping grouping)
{
    const struct view_request *request = view->request;
    const struct section *section = &sections[grouping];
    g_autoptr(GArray) groups = wait_groups(view->profile, view->census, grouping, 0);
    if (groups->len > 0 && section->title)
        document_add_text(request->document, BLOCK_TITLE, "%s", section->title);
    struct block *table = document_add_table(
        request->document, view->text_only ? NULL : section->key, section->columns);
    double total_us = (double)profile_weight_us(
        view->profile, &(struct selection){grouping == CPU_BY_CALL ? MODE_CPU : MODE_WAIT});
    size_t shown[2] = {0}, runnable = 0;
    for (unsigned rank = 0; rank < groups->len; rank++) {
        const struct wait_group *group = wait_group(groups, rank);
        double share = (double)group->time_us / total_us;
        bool is_surplus = grouping == WAITS_BY_SITE && group->cause == CAUSE_CORE &&
                          request->pruning.limit && ++runnable > MAX_RUNNABLE_SITES;
        if (!is_surplus && share >= request->pruning.threshold &&
            (grouping == WAITS_BY_CAUSE || passes_limit(request, shown[group->idle]++)))
            section->add_row(view, table, group, share);
    }
    if (!view->text_only)
        add_omission(request, groups->len - table->shapes->len, section->row_name);
}
