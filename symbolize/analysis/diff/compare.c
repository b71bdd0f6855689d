#include "symbolize/analysis/diff/compare.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/diff/matching.h"
#include "symbolize/analysis/diff/runs.h"
#include "symbolize/analysis/diff/weighing.h"

struct comparison *comparison_create(const struct comparison_request *request, GError **error)
{
    struct comparison *comparison = g_new(struct comparison, 1);
    *comparison = (struct comparison){
        .selection = request->selection,
        .lost = request->lost,
        .functions = rows_create(sizeof(struct compared_function)),
        .nodes = rows_create(sizeof(struct compared_node)),
    };
    *compared_function(comparison, 0) = (struct compared_function){.name = "", .module = ""};
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        const struct profile *profile = request->profiles[side];
        comparison->sides[side] = (struct compared_side){
            .profile = profile,
            .command = profile->processes->len > 1 ? profile_process(profile, 1)->command : "",
            .runs = g_array_new(false, false, sizeof(struct compared_run)),
        };
    }
    list_runs(comparison, request->to_us);

    uint32_t *stack_nodes[SIDE_LIMIT] = {0};
    if (match_sides(comparison, stack_nodes, error))
        weigh_sides(comparison, stack_nodes, request->assumed_spread);
    else
        g_clear_pointer(&comparison, comparison_destroy);
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        g_free(stack_nodes[side]);
    return comparison;
}

void comparison_destroy(struct comparison *comparison)
{
    if (!comparison)
        return;
    for (enum side side = 0; side < SIDE_LIMIT; side++)
        g_array_unref(comparison->sides[side].runs);
    g_array_unref(comparison->functions);
    g_array_unref(comparison->nodes);
    g_free(comparison);
}
