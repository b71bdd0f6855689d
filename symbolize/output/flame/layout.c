#include "symbolize/output/flame/layout.h"

#include <stdbool.h>

#include "symbolize/analysis/order.h"

static int compare_by_width(const void *left_pointer, const void *right_pointer)
{
    const struct flame_box *left = left_pointer, *right = right_pointer;
    return DESCENDING(left->width, right->width) ?: COMPARE(left->depth, right->depth)
               ?: COMPARE(left->left, right->left);
}

/* A caller ranks before its callees, being no narrower and less deep. */
static void keep_widest(GArray *boxes)
{
    g_autoptr(GArray) ranking = g_array_copy(boxes);
    g_array_sort(ranking, compare_by_width);
    const struct flame_box *first_lost = &g_array_index(ranking, struct flame_box, FLAME_MAX_BOXES);
    unsigned kept = 0;
    for (unsigned index = 0; index < boxes->len; index++) {
        struct flame_box box = g_array_index(boxes, struct flame_box, index);
        if (compare_by_width(&box, first_lost) < 0)
            g_array_index(boxes, struct flame_box, kept++) = box;
    }
    g_array_set_size(boxes, kept);
}

GArray *flame_layout(const GArray *frames)
{
    GArray *boxes = g_array_new(false, false, sizeof(struct flame_box));
    double whole = g_array_index(frames, struct flame_frame, 0).width;
    double next_left[FLAME_MAX_DEPTH + 2] = {0};
    for (unsigned index = 0; whole > 0 && index < frames->len; index++) {
        const struct flame_frame *frame = &g_array_index(frames, struct flame_frame, index);
        if (frame->depth > FLAME_MAX_DEPTH)
            continue;
        double left = next_left[frame->depth];
        next_left[frame->depth] += frame->width;
        next_left[frame->depth + 1] = left;
        struct flame_box box = {frame->node, frame->depth, left / whole, frame->width / whole};
        g_array_append_val(boxes, box);
    }
    if (boxes->len > FLAME_MAX_BOXES)
        keep_widest(boxes);
    return boxes;
}
