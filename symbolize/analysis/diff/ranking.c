#include "symbolize/analysis/diff/ranking.h"

#include <math.h>
#include <string.h>

#include "symbolize/analysis/order.h"

static int compare_functions(const void *left_pointer, const void *right_pointer)
{
    const struct compared_function *left = *(void *const *)left_pointer;
    const struct compared_function *right = *(void *const *)right_pointer;
    return DESCENDING(fabs(change_us(&left->self)), fabs(change_us(&right->self)))
               ?: DESCENDING(fabs(change_us(&left->total)), fabs(change_us(&right->total)))
               ?: strcmp(left->name, right->name);
}

GPtrArray *rank_changed_functions(const struct comparison *comparison)
{
    GPtrArray *ranking = g_ptr_array_new();
    for (uint32_t number = 1; number < comparison->functions->len; number++)
        g_ptr_array_add(ranking, compared_function(comparison, number));
    g_ptr_array_sort(ranking, compare_functions);
    return ranking;
}

/* By node, to be freed with g_free: the largest change that counts, at it or below it. */
static double *find_largest_changes(const struct comparison *comparison, double least_us)
{
    double *sizes_us = g_new0(double, comparison->nodes->len);
    for (uint32_t number = comparison->nodes->len - 1; number > 0; number--) {
        const struct compared_node *node = compared_node(comparison, number);
        double size_us = fabs(change_us(&node->total));
        if (!change_is_noise(&node->total) && size_us >= least_us)
            sizes_us[number] = fmax(sizes_us[number], size_us);
        sizes_us[node->parent] = fmax(sizes_us[node->parent], sizes_us[number]);
    }
    return sizes_us;
}

static int compare_sizes(const void *left, const void *right, void *sizes_us)
{
    return DESCENDING(((const double *)sizes_us)[*(const uint32_t *)left],
                      ((const double *)sizes_us)[*(const uint32_t *)right]);
}

/* The sort is stable, so a caller stays before its callees. Returns how many were dropped. */
static size_t keep_largest(double *sizes_us, uint32_t count, unsigned limit)
{
    g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 1; number < count; number++)
        if (sizes_us[number] > 0)
            g_array_append_val(ranking, number);
    g_array_sort_with_data(ranking, compare_sizes, sizes_us);
    for (unsigned rank = limit; rank < ranking->len; rank++)
        sizes_us[g_array_index(ranking, uint32_t, rank)] = 0;
    return ranking->len - MIN(ranking->len, limit);
}

double *rank_changed_paths(const struct comparison *comparison, double least_us, unsigned limit,
                           size_t *omitted)
{
    double *sizes_us = find_largest_changes(comparison, least_us);
    *omitted = limit ? keep_largest(sizes_us, comparison->nodes->len, limit) : 0;
    return sizes_us;
}

double least_change_us(const struct comparison *comparison, double threshold)
{
    const double *whole_us = compared_node(comparison, 0)->total.time_us;
    return MAX(threshold, 0) * fmax(whole_us[SIDE_OLD], whole_us[SIDE_NEW]);
}
