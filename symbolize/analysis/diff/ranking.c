#include "symbolize/analysis/diff/ranking.h"

#include <math.h>
#include <string.h>

static int larger_first(double left, double right)
{
    return (left < right) - (left > right);
}

static int compare_functions(const void *left_number, const void *right_number, void *comparison)
{
    const struct compared_function *left =
        compared_function(comparison, *(const uint32_t *)left_number);
    const struct compared_function *right =
        compared_function(comparison, *(const uint32_t *)right_number);
    return larger_first(fabs(change_us(&left->self)), fabs(change_us(&right->self)))
               ?: larger_first(fabs(change_us(&left->total)), fabs(change_us(&right->total)))
               ?: strcmp(left->name, right->name);
}

GArray *rank_changed_functions(const struct comparison *comparison)
{
    GArray *ranking = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 1; number < comparison->functions->len; number++)
        g_array_append_val(ranking, number);
    g_array_sort_with_data(ranking, compare_functions, (void *)comparison);
    return ranking;
}

/* By node, to be freed with g_free: the largest change that counts, at it or below it. */
static double *find_interests(const struct comparison *comparison, double least_us)
{
    double *interests = g_new0(double, comparison->nodes->len);
    for (uint32_t number = comparison->nodes->len - 1; number > 0; number--) {
        const struct compared_node *node = compared_node(comparison, number);
        double size_us = fabs(change_us(&node->total));
        if (!change_is_noise(&node->total) && size_us >= least_us)
            interests[number] = fmax(interests[number], size_us);
        interests[node->parent] = fmax(interests[node->parent], interests[number]);
    }
    return interests;
}

static int compare_interests(const void *left, const void *right, void *interests)
{
    return larger_first(((const double *)interests)[*(const uint32_t *)left],
                        ((const double *)interests)[*(const uint32_t *)right]);
}

/* The sort is stable, so a caller stays before its callees. Returns how many were dropped. */
static size_t keep_most_interesting(double *interests, uint32_t count, unsigned limit)
{
    g_autoptr(GArray) ranking = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = 1; number < count; number++)
        if (interests[number] > 0)
            g_array_append_val(ranking, number);
    g_array_sort_with_data(ranking, compare_interests, interests);
    for (unsigned rank = limit; rank < ranking->len; rank++)
        interests[g_array_index(ranking, uint32_t, rank)] = 0;
    return ranking->len - MIN(ranking->len, limit);
}

static int compare_growth(const void *left, const void *right)
{
    return larger_first(change_us(&(*(struct compared_node *const *)left)->total),
                        change_us(&(*(struct compared_node *const *)right)->total));
}

static void add_children(GArray *pending, const struct comparison *comparison,
                         const double *interests, const struct outline_entry *parent)
{
    const struct compared_node *node = parent ? parent->item : compared_node(comparison, 0);
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    for (uint32_t child = node->first_child; child;
         child = compared_node(comparison, child)->next_sibling)
        if (interests[child] > 0)
            g_ptr_array_add(children, compared_node(comparison, child));
    g_ptr_array_sort(children, compare_growth);
    outline_add_children(pending, parent, children->pdata, children->len);
}

GArray *outline_changes(const struct comparison *comparison, double least_us, unsigned limit,
                        size_t *omitted)
{
    g_autofree double *interests = find_interests(comparison, least_us);
    *omitted = limit ? keep_most_interesting(interests, comparison->nodes->len, limit) : 0;
    GArray *entries = g_array_new(false, false, sizeof(struct outline_entry));
    g_autoptr(GArray) pending = outline_create();
    add_children(pending, comparison, interests, NULL);
    for (struct outline_entry entry; outline_next(pending, &entry);) {
        entry.shape.inlined = ((const struct compared_node *)entry.item)->inlined;
        g_array_append_val(entries, entry);
        add_children(pending, comparison, interests, &entry);
    }
    return entries;
}

double least_change_us(const struct comparison *comparison, double threshold)
{
    const double *whole_us = compared_node(comparison, 0)->total.time_us;
    return MAX(threshold, 0) * fmax(whole_us[SIDE_OLD], whole_us[SIDE_NEW]);
}
