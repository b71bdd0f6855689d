#include "symbolize/views/code/functions.h"
#include "symbolize/profile/kernel_time.h"
#include "symbolize/views/findings/trust.h"

static const double NOTABLE_KERNEL_SHARE = 0.01;

/* Text shows the columns for user and kernel time only if there is notable kernel time. */
static bool shows_kernel_time(const struct view_request *request)
{
    const struct call_node *root = call_node(request->tree, 0);
    return request->selection->mode == MODE_CPU && knows_kernel_time(request->profile) &&
           (double)root->kernel_total_us >= NOTABLE_KERNEL_SHARE * (double)root->total_us;
}

/* clang-format off */
#define COLUMNS(user_title, kernel_title)                                                          \
    SELF_TOTAL_COLUMNS,                                                                            \
    {user_title, COLUMN_SHARE, NULL},                                                              \
    {kernel_title, COLUMN_SHARE, NULL},                                                            \
    FUNCTION_COLUMNS,                                                                              \
    FIELD(FLAG, "inlined"),                                                                        \
    FIELD(TIME, "self_user_us"),                                                                   \
    FIELD(TIME, "self_kernel_us"),                                                                 \
    FIELD(TIME, "total_user_us"),                                                                  \
    FIELD(TIME, "total_kernel_us")
/* clang-format on */

struct block *add_function_table(const struct view_request *request)
{
    static const struct column plain[] = {COLUMNS(NOT_IN_TEXT, NOT_IN_TEXT), {0}};
    static const struct column split[] = {COLUMNS("USER", "KERNEL"), {0}};
    return document_add_table(request->document, "functions",
                              shows_kernel_time(request) ? split : plain);
}

void add_function_row(const struct view_request *request, struct block *table,
                      const struct code_time *time)
{
    bool sampled = time->function != PROFILE_UNSAMPLED;
    uint64_t user_self_us = sampled ? time->self_us - time->kernel_self_us : 0;
    uint64_t user_total_us = sampled ? time->total_us - time->kernel_total_us : 0;
    table_add_tree_row(table, (struct row_shape){.inlined = time->inlined}, SELF_TOTAL_CELLS(*time),
                       {user_total_us}, {time->kernel_total_us},
                       FUNCTION_CELLS(request, time->function), {time->inlined}, {user_self_us},
                       {time->kernel_self_us}, {user_total_us}, {time->kernel_total_us});
}

static bool build_functions(const struct view_request *request, GError **error)
{
    g_autofree bool *matches = match_functions(request, error);
    if (!matches)
        return false;
    g_autoptr(GArray) ranking = function_times(request->tree);
    add_title(request, "Functions");
    struct block *table = add_function_table(request);
    size_t matching = 0;
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct code_time *time = code_time(ranking, rank);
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

const struct view functions_view = {"functions", build_functions, .takes_function = true};
