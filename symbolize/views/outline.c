#include "symbolize/views/outline.h"

GArray *outline_create(void)
{
    return g_array_new(false, false, sizeof(struct outline_entry));
}

void outline_add_children(GArray *outline, const struct outline_entry *parent, void *const *items,
                          unsigned count)
{
    for (unsigned rank = count; rank > 0; rank--) {
        struct outline_entry entry = {
            .item = items[rank - 1],
            .shape.level = parent ? parent->shape.level : 0,
            .depth = parent ? parent->depth + 1 : 1,
        };
        if (count > 1) {
            entry.shape.level++;
            entry.shape.branch = rank == count ? BRANCH_LAST : BRANCH_MIDDLE;
        }
        g_array_append_val(outline, entry);
    }
}

bool outline_next(GArray *outline, struct outline_entry *entry)
{
    if (outline->len == 0)
        return false;
    *entry = g_array_index(outline, struct outline_entry, outline->len - 1);
    g_array_set_size(outline, outline->len - 1);
    return true;
}
