#include "symbolize/output/top/ranking.h"

#include <string.h>

#include "lib/base/row_index.h"
#include "symbolize/analysis/order.h"

struct function_key function_key(const struct profile *profile, uint32_t function)
{
    const struct profile_function *row = profile_function(profile, function);
    return (struct function_key){g_strdup(row->name),
                                 g_strdup(profile_module(profile, row->module)->path)};
}

void function_key_clear(void *key)
{
    g_clear_pointer(&((struct function_key *)key)->name, g_free);
    g_clear_pointer(&((struct function_key *)key)->module_path, g_free);
}

uint32_t function_key_find(const struct profile *profile, const struct function_key *key)
{
    for (uint32_t function = 1; key->name && function < profile->functions->len; function++) {
        const struct profile_function *row = profile_function(profile, function);
        if (g_str_equal(row->name, key->name) &&
            g_str_equal(profile_module(profile, row->module)->path, key->module_path))
            return function;
    }
    return 0;
}

/* chain has the callees' rows. */
static void count_caller(const struct call_tree *tree, uint32_t leaf, const GArray *chain,
                         struct code_time *times)
{
    uint32_t node = leaf;
    while (node && call_node(tree, node)->function != g_array_index(chain, uint32_t, 0))
        node = call_node(tree, node)->parent;
    bool is_self = node == leaf;
    for (unsigned index = 0; node && index < chain->len; index++)
        node = call_node(tree, node)->function == g_array_index(chain, uint32_t, index)
                   ? call_node(tree, node)->parent
                   : 0;
    struct code_time *time = &times[call_node(tree, node)->function];
    time->self_us += is_self ? call_node(tree, leaf)->self_us : 0;
    time->total_us += call_node(tree, leaf)->self_us;
}

static GArray *caller_times(const struct call_tree *tree, const GArray *callees)
{
    const struct profile *profile = tree->profile;
    g_autoptr(GArray) chain = g_array_new(false, false, sizeof(uint32_t));
    for (unsigned index = 0; index < callees->len; index++)
        rows_append(chain, &(uint32_t){function_key_find(
                               profile, &g_array_index(callees, struct function_key, index))});
    g_autofree struct code_time *times = g_new0(struct code_time, profile->functions->len);
    for (uint32_t node = 1; node < tree->nodes->len; node++)
        if (call_node(tree, node)->self_us)
            count_caller(tree, node, chain, times);
    GArray *rows = g_array_new(false, false, sizeof(struct code_time));
    for (uint32_t function = 1; function < profile->functions->len; function++) {
        times[function].function = function;
        times[function].name = profile_function(profile, function)->name;
        if (times[function].total_us)
            rows_append(rows, &times[function]);
    }
    return rows;
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *order_pointer)
{
    const struct code_time *left = left_pointer, *right = right_pointer;
    enum top_order order = *(const enum top_order *)order_pointer;
    int by_self = DESCENDING(left->self_us, right->self_us);
    int by_total = DESCENDING(left->total_us, right->total_us);
    int by_time = order == ORDER_SELF ? by_self ?: by_total : by_total ?: by_self;
    return by_time && order != ORDER_NAME ? by_time : strcmp(left->name, right->name);
}

static GArray *samples_of_thread(const struct profile *profile, uint32_t tid)
{
    GArray *samples = rows_create(sizeof(struct profile_sample));
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (profile_thread(profile, profile_sample(profile, number)->thread)->tid == tid)
            rows_append(samples, profile_sample(profile, number));
    return samples;
}

struct ranking rank_functions(const struct profile *profile, struct top_settings settings,
                              const GArray *callees)
{
    /* A slice would change the profile, which a paused view needs for other threads. */
    g_autoptr(GArray) own_samples = settings.tid ? samples_of_thread(profile, settings.tid) : NULL;
    struct profile chosen = *profile;
    chosen.samples = own_samples ?: profile->samples;
    /* Without inlined calls there are no more nodes than stacks, so this cannot fail. */
    struct call_tree *tree =
        call_tree_create(&chosen, &(struct selection){settings.mode}, TREE_BY_WEIGHT, NULL);
    struct ranking ranking = {callees->len ? caller_times(tree, callees) : function_times(tree),
                              call_node(tree, 0)->total_us};
    call_tree_destroy(tree);
    g_array_sort_with_data(ranking.rows, compare_rows, &settings.order);
    return ranking;
}
