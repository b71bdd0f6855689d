#include "symbolize/views/lines/place_times.h"

#include <inttypes.h>

#include "lib/base/row_index.h"
#include "symbolize/profile/kernel_frames.h"
#include "symbolize/profile/limits.h"
#include "symbolize/profile/waiting.h"

struct stack_node {
    uint64_t self_us;
    uint64_t total_us;
    uint32_t next_child; /* that is still to be visited */
    uint32_t next_sibling;
};

struct weighing {
    const struct profile *profile;
    const uint32_t *frame_places;
    struct stack_node *nodes; /* by stack */
    struct place_time *times;
    uint32_t *times_on_stack; /* by place */
};

static const struct profile_location *location_of(const struct profile *profile, uint32_t stack)
{
    return profile_location(profile, profile_stack(profile, stack)->location);
}

/* Links the stacks that have weight into a tree. Returns how many frames they have. */
static uint64_t link_stacks(const struct view_request *request, struct stack_node *nodes)
{
    const struct profile *profile = request->profile;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        nodes[user_stack(profile, sample->stack)].self_us +=
            sample_weight_us(sample, request->selection);
    }
    uint64_t frames = 0;
    for (uint32_t number = profile->stacks->len - 1; number > 0; number--) {
        struct stack_node *node = &nodes[number];
        struct stack_node *caller = &nodes[profile_stack(profile, number)->caller];
        node->total_us += node->self_us;
        if (node->total_us == 0)
            continue;
        caller->total_us += node->total_us;
        node->next_sibling = caller->next_child;
        caller->next_child = number;
        frames += location_of(profile, number)->frame_count;
    }
    return frames;
}

static void note_callees(const struct weighing *weighing, uint32_t stack, struct place_time *time)
{
    const struct profile *profile = weighing->profile;
    const struct stack_node *nodes = weighing->nodes;
    for (uint32_t child = nodes[stack].next_child; child; child = nodes[child].next_sibling) {
        uint32_t callee =
            profile_frame(profile, location_of(profile, child)->first_frame)->function;
        time->other_callees |= time->callee && time->callee != callee;
        if (nodes[child].total_us > time->callee_us) {
            time->callee = callee;
            time->callee_us = nodes[child].total_us;
        }
    }
}

static void enter(struct weighing *weighing, uint32_t stack)
{
    const struct profile_location *location = location_of(weighing->profile, stack);
    uint32_t deepest = 0;
    for (uint32_t level = 0; level < location->frame_count; level++) {
        uint32_t place = weighing->frame_places[location->first_frame + level];
        if (weighing->times_on_stack[place]++ == 0)
            weighing->times[place].total_us += weighing->nodes[stack].total_us;
        deepest = place ?: deepest;
    }
    weighing->times[deepest].self_us += weighing->nodes[stack].self_us;
    note_callees(weighing, stack, &weighing->times[deepest]);
}

static void leave(struct weighing *weighing, uint32_t stack)
{
    const struct profile_location *location = location_of(weighing->profile, stack);
    for (uint32_t level = 0; level < location->frame_count; level++)
        weighing->times_on_stack[weighing->frame_places[location->first_frame + level]]--;
}

struct place_time *place_times(const struct view_request *request, const uint32_t *frame_places,
                               uint32_t place_count, GError **error)
{
    const struct profile *profile = request->profile;
    g_autofree struct stack_node *nodes = g_new0(struct stack_node, profile->stacks->len);
    if (link_stacks(request, nodes) > limit_caller_steps(profile)) {
        failure_set(error, 0,
                    "the recording's stacks have more than %" PRIu64
                    " frames, which is the limit for its size",
                    limit_caller_steps(profile));
        return NULL;
    }
    g_autofree uint32_t *times_on_stack = g_new0(uint32_t, place_count);
    struct weighing weighing = {profile, frame_places, nodes,
                                g_new0(struct place_time, place_count), times_on_stack};
    for (uint32_t stack = 0; stack || nodes[0].next_child;) {
        uint32_t child = nodes[stack].next_child;
        if (child) {
            nodes[stack].next_child = nodes[child].next_sibling;
            enter(&weighing, child);
        } else {
            leave(&weighing, stack);
        }
        stack = child ?: profile_stack(profile, stack)->caller;
    }
    return weighing.times;
}

GArray *line_times(const struct view_request *request, uint32_t function, GError **error)
{
    const struct profile *profile = request->profile;
    g_autoptr(GArray) lines = rows_create(sizeof(struct profile_frame));
    g_autofree uint32_t *frame_places = g_new0(uint32_t, profile->frames->len);
    struct row_index *index = row_index_create(lines, sizeof(struct profile_frame));
    for (uint32_t number = 1; number < profile->frames->len; number++)
        if (!function || profile_frame(profile, number)->function == function)
            frame_places[number] = row_index_add(index, profile_frame(profile, number));
    row_index_destroy(index);

    g_autofree struct place_time *times = place_times(request, frame_places, lines->len, error);
    if (!times)
        return NULL;
    GArray *result = g_array_new(false, false, sizeof(struct line_time));
    for (uint32_t place = 1; place < lines->len; place++)
        if (times[place].total_us)
            rows_append(result, &(struct line_time){
                                    g_array_index(lines, struct profile_frame, place),
                                    times[place],
                                });
    return result;
}

GArray *entry_line_times(const struct view_request *request, uint32_t function)
{
    const struct profile *profile = request->profile;
    g_autofree bool *reaches = g_new0(bool, profile->stacks->len);
    for (uint32_t number = 1; number < profile->stacks->len; number++)
        reaches[number] =
            reaches[profile_stack(profile, number)->caller] ||
            profile_frame(profile, location_of(profile, number)->first_frame)->function == function;
    GArray *lines = rows_create(sizeof(struct line_time));
    struct row_index *index = row_index_create(lines, sizeof(struct profile_frame));
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint64_t weight_us = sample_weight_us(sample, request->selection);
        if (weight_us == 0 || !reaches[sample->stack])
            continue;
        struct frame_walk walk = {.stack = sample->stack};
        frame_walk_next(profile, &walk);
        uint32_t row =
            row_index_add(index, &(struct line_time){.line = *profile_frame(profile, walk.frame)});
        struct place_time *time = &g_array_index(lines, struct line_time, row).time;
        time->total_us = time->self_us += weight_us;
    }
    row_index_destroy(index);
    return g_array_remove_index(lines, 0);
}
