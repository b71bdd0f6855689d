#include "symbolize/analysis/lines/place_times.h"

#include "lib/base/row_index.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/stack_tree.h"

static void note_callees(const struct profile *profile, enum time_mode mode,
                         const struct stack_node *nodes, uint32_t stack, struct place_time *time)
{
    for (uint32_t child = nodes[stack].first_child; child; child = nodes[child].next_sibling) {
        uint32_t callee =
            profile_frame(profile, stack_location(profile, child)->first_frame)->function;
        time->other_callees |= time->callee && time->callee != callee;
        if (nodes[child].total_us[mode] > time->callee_us) {
            time->callee = callee;
            time->callee_us = nodes[child].total_us[mode];
        }
    }
}

struct place_time *place_times(const struct profile *profile, enum time_mode mode,
                               const uint32_t *frame_places, uint32_t place_count, GError **error)
{
    g_autofree struct stack_node *nodes =
        stack_tree_create(profile, 1U << mode, DROP_KERNEL_FRAMES);
    if (!stack_tree_fits(profile, nodes, error))
        return NULL;
    struct place_time *times = g_new0(struct place_time, place_count);
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, place_count);
    for (struct tree_walk walk = {0}; stack_walk_next(profile, nodes, &walk);) {
        const struct profile_location *location = stack_location(profile, walk.node);
        uint32_t deepest = 0;
        for (uint32_t level = 0; level < location->frame_count; level++) {
            uint32_t place = frame_places[location->first_frame + level];
            if (walk.leaving)
                times_on_stack[place]--;
            else if (times_on_stack[place]++ == 0)
                times[place].total_us += nodes[walk.node].total_us[mode];
            deepest = place ?: deepest;
        }
        if (walk.leaving)
            continue;
        times[deepest].self_us += nodes[walk.node].self_us[mode];
        note_callees(profile, mode, nodes, walk.node, &times[deepest]);
    }
    return times;
}

GArray *line_times(const struct profile *profile, enum time_mode mode, uint32_t function,
                   GError **error)
{
    g_autoptr(GArray) lines = rows_create(sizeof(struct profile_frame));
    g_autofree uint32_t *frame_places = g_new0(uint32_t, profile->frames->len);
    g_autoptr(RowIndex) index = row_index_create(lines, sizeof(struct profile_frame));
    for (uint32_t number = 1; number < profile->frames->len; number++)
        if (!function || profile_frame(profile, number)->function == function)
            frame_places[number] = row_index_add(index, profile_frame(profile, number));

    g_autofree struct place_time *times =
        place_times(profile, mode, frame_places, lines->len, error);
    if (!times)
        return NULL;
    GArray *result = g_array_new(false, false, sizeof(struct line_time));
    for (uint32_t place = 1; place < lines->len; place++)
        if (times[place].total_us)
            rows_append(result,
                        &(struct line_time){g_array_index(lines, struct profile_frame, place),
                                            times[place]});
    return result;
}

GArray *entry_line_times(const struct profile *profile, enum time_mode mode, uint32_t function)
{
    g_autofree bool *reaches = g_new0(bool, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++)
        reaches[number] =
            reaches[profile_stack(profile, number)->caller] ||
            profile_frame(profile, stack_location(profile, number)->first_frame)->function ==
                function;
    GArray *lines = rows_create(sizeof(struct line_time));
    g_autoptr(RowIndex) index = row_index_create(lines, sizeof(struct profile_frame));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t weight_us = sample->weight_us[mode];
        if (weight_us == 0 || !reaches[sample->stack])
            continue;
        struct frame_walk walk = {.stack = sample->stack};
        frame_walk_next(profile, &walk);
        struct line_time *line =
            row_index_get(index, &(struct line_time){.line = *profile_frame(profile, walk.frame)});
        line->time.total_us = line->time.self_us += weight_us;
    }
    return g_array_remove_index(lines, 0);
}
