#include "symbolize/analysis/slice/synthetic_frames.h"

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"

struct graft {
    uint32_t source;
    uint32_t purpose;
    uint32_t stack;
};

void grafting_init(struct grafting *grafting, struct profile *profile)
{
    GArray *grafts = rows_create(sizeof(struct graft));
    *grafting = (struct grafting){profile, g_hash_table_new(NULL, NULL), grafts,
                                  row_index_create(grafts, offsetof(struct graft, stack))};
}

void grafting_deinit(struct grafting *grafting)
{
    row_index_destroy(grafting->index);
    g_array_unref(grafting->grafts);
    g_hash_table_unref(grafting->locations);
}

uint32_t graft_label(struct grafting *grafting, const char *name)
{
    name = text_pool_add(grafting->profile->texts, name);
    uint32_t location = GPOINTER_TO_UINT(g_hash_table_lookup(grafting->locations, name))
                            ?: profile_add_label(grafting->profile, name);
    g_hash_table_insert(grafting->locations, (void *)name, GUINT_TO_POINTER(location));
    return location;
}

uint32_t *graft_slot(struct grafting *grafting, uint32_t source, uint32_t purpose)
{
    uint32_t row = row_index_add(grafting->index, &(struct graft){source, purpose, 0});
    return &g_array_index(grafting->grafts, struct graft, row).stack;
}
