#include "symbolize/output/top/ranking.h"

#include <string.h>

#include "lib/base/row_index.h"

struct account {
    struct ranked_function row;
    unsigned last_path; /* so that recursion counts once */
};

struct ordering {
    const struct glossary *glossary;
    enum board_order order;
};

static void count_functions(struct account *accounts, const uint32_t *path, size_t depth,
                            unsigned serial, uint64_t weight_us)
{
    accounts[path[0]].row.self_us += weight_us;
    for (size_t level = 0; level < depth; level++) {
        struct account *account = &accounts[path[level]];
        account->row.total_us += account->last_path == serial ? 0 : weight_us;
        account->last_path = serial;
    }
}

static void count_caller(struct account *accounts, const uint32_t *path, size_t depth,
                         const GArray *callees, uint64_t weight_us)
{
    size_t level = 0;
    while (level < depth && path[level] != g_array_index(callees, uint32_t, 0))
        level++;
    if (level + callees->len >= depth ||
        memcmp(path + level, callees->data, callees->len * sizeof *path) != 0)
        return;
    struct ranked_function *row = &accounts[path[level + callees->len]].row;
    row->self_us += level == 0 ? weight_us : 0;
    row->total_us += weight_us;
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *context)
{
    const struct ordering *ordering = context;
    const struct ranked_function *left = left_pointer, *right = right_pointer;
    int by_self = (left->self_us < right->self_us) - (left->self_us > right->self_us);
    int by_total = (left->total_us < right->total_us) - (left->total_us > right->total_us);
    int by_time = ordering->order == ORDER_SELF ? by_self ?: by_total : by_total ?: by_self;
    if (by_time && ordering->order != ORDER_NAME)
        return by_time;
    return strcmp(glossary_function(ordering->glossary, left->function).name,
                  glossary_function(ordering->glossary, right->function).name);
}

struct ranking rank_functions(const struct live_snapshot *snapshot, struct board_settings settings,
                              const GArray *callees)
{
    uint32_t count = glossary_function_count(snapshot->glossary);
    g_autofree struct account *accounts = g_new0(struct account, count);
    struct ranking ranking = {.rows = g_array_new(false, false, sizeof(struct ranked_function))};
    for (unsigned index = 0; index < snapshot->paths->len; index++) {
        const struct weighed_path *weighed =
            &g_array_index(snapshot->paths, struct weighed_path, index);
        uint64_t weight_us = weighed->weight_us[settings.mode];
        if (weight_us == 0 || (settings.tid && weighed->tid != settings.tid))
            continue;
        ranking.total_us += weight_us;
        size_t bytes;
        const uint32_t *path = g_bytes_get_data(weighed->path, &bytes);
        if (callees->len)
            count_caller(accounts, path, bytes / sizeof *path, callees, weight_us);
        else
            count_functions(accounts, path, bytes / sizeof *path, index + 1, weight_us);
    }
    for (uint32_t function = 1; function < count; function++) {
        accounts[function].row.function = function;
        if (accounts[function].row.total_us)
            rows_append(ranking.rows, &accounts[function].row);
    }
    g_array_sort_with_data(ranking.rows, compare_rows,
                           &(struct ordering){snapshot->glossary, settings.order});
    return ranking;
}
