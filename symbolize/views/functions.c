#include <string.h>

#include "symbolize/profile/kernel_time.h"
#include "symbolize/views/function_times.h"
#include "symbolize/views/trust.h"

static const double NOTABLE_KERNEL_SHARE = 0.01;

static int compare_times(const void *left_pointer, const void *right_pointer, void *profile)
{
    const struct function_time *left = left_pointer, *right = right_pointer;
    if (left->self_us != right->self_us)
        return left->self_us > right->self_us ? -1 : 1;
    if (left->total_us != right->total_us)
        return left->total_us > right->total_us ? -1 : 1;
    return strcmp(profile_function(profile, left->function)->name,
                  profile_function(profile, right->function)->name);
}

GArray *function_times(const struct call_tree *tree)
{
    uint32_t count = tree->profile->functions->len;
    g_autofree struct function_time *times = g_new0(struct function_time, count);
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, count);
    for (struct tree_walk walk = {0}; tree_walk_next(tree, &walk);) {
        const struct call_node *node = call_node(tree, walk.node);
        struct function_time *time = &times[node->function];
        if (walk.leaving) {
            times_on_stack[node->function]--;
            continue;
        }
        time->inlined = node->inlined && (time->inlined || time->function == 0);
        time->function = node->function;
        time->self_us += node->self_us;
        time->kernel_self_us += node->kernel_self_us;
        if (times_on_stack[node->function]++ > 0)
            continue;
        time->total_us += node->total_us;
        time->kernel_total_us += node->kernel_total_us;
    }
    GArray *ranking = g_array_new(false, false, sizeof(struct function_time));
    for (uint32_t function = 1; function < count; function++)
        if (times[function].total_us)
            g_array_append_val(ranking, times[function]);
    g_array_sort_with_data(ranking, compare_times, (void *)tree->profile);
    return ranking;
}

/* Text has room for the split only where there is one to see. */
static bool shows_kernel_time(const struct view_request *request)
{
    const struct call_node *root = call_node(request->tree, 0);
    return request->selection->mode == MODE_CPU && knows_kernel_time(request->profile) &&
           (double)root->kernel_total_us >= NOTABLE_KERNEL_SHARE * (double)root->total_us;
}

/* clang-format off */
#define COLUMNS(user_title, kernel_title)                                                          \
    {"SELF", COLUMN_SHARE, "self_share"},                                                          \
    {"TIME", COLUMN_TIME, "self_us"},                                                              \
    {"TOTAL", COLUMN_SHARE, "total_share"},                                                        \
    {NOT_IN_TEXT, COLUMN_TIME, "total_us"},                                                        \
    {user_title, COLUMN_SHARE, NULL},                                                              \
    {kernel_title, COLUMN_SHARE, NULL},                                                            \
    FUNCTION_COLUMNS,                                                                              \
    {NOT_IN_TEXT, COLUMN_FLAG, "inlined"},                                                         \
    {NOT_IN_TEXT, COLUMN_TIME, "self_user_us"},                                                    \
    {NOT_IN_TEXT, COLUMN_TIME, "self_kernel_us"},                                                  \
    {NOT_IN_TEXT, COLUMN_TIME, "total_user_us"},                                                   \
    {NOT_IN_TEXT, COLUMN_TIME, "total_kernel_us"}
/* clang-format on */

struct block *add_function_table(const struct view_request *request)
{
    static const struct column plain[] = {COLUMNS(NOT_IN_TEXT, NOT_IN_TEXT), {0}};
    static const struct column split[] = {COLUMNS("USER", "KERNEL"), {0}};
    return document_add_table(request->document, "functions",
                              shows_kernel_time(request) ? split : plain);
}

void add_function_row(const struct view_request *request, struct block *table,
                      const struct function_time *time)
{
    bool sampled = time->function != PROFILE_UNSAMPLED;
    uint64_t user_self_us = sampled ? time->self_us - time->kernel_self_us : 0;
    uint64_t user_total_us = sampled ? time->total_us - time->kernel_total_us : 0;
    union cell cells[] = {
        {time->self_us},
        {time->self_us},
        {time->total_us},
        {time->total_us},
        {user_total_us},
        {time->kernel_total_us},
        FUNCTION_CELLS(request, time->function),
        {time->inlined},
        {user_self_us},
        {time->kernel_self_us},
        {user_total_us},
        {time->kernel_total_us},
    };
    table_add_row(table, (struct row_shape){.inlined = time->inlined}, cells);
}

bool view_functions(const struct view_request *request, GError **error)
{
    g_autofree bool *matches = match_functions(request, error);
    if (!matches)
        return false;
    g_autoptr(GArray) ranking = function_times(request->tree);
    add_title(request, "Functions");
    struct block *table = add_function_table(request);
    size_t matching = 0;
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct function_time *time = &g_array_index(ranking, struct function_time, rank);
        matching += matches[time->function];
        if (matches[time->function] && passes_threshold(request, time->total_us) &&
            passes_limit(request, table->shapes->len))
            add_function_row(request, table, time);
    }
    add_omission(request, matching - table->shapes->len, "function");
    if (!request->function)
        add_wanted_debug_files(request);
    return true;
}
