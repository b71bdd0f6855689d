#include "symbolize/analysis/slice/stack_builder.h"

#include "lib/base/row_index.h"
#include "lib/base/text_pool.h"

struct slot {
    uint32_t source;
    uint32_t label;
    uint32_t stack;
};

void stack_builder_init(struct stack_builder *builder, struct profile *profile)
{
    GArray *slots = rows_create(sizeof(struct slot));
    *builder = (struct stack_builder){profile, g_hash_table_new(NULL, NULL), slots,
                                      row_index_create(slots, offsetof(struct slot, stack))};
}

void stack_builder_deinit(struct stack_builder *builder)
{
    row_index_destroy(builder->index);
    g_array_unref(builder->slots);
    g_hash_table_unref(builder->locations);
}

uint32_t stack_builder_label(struct stack_builder *builder, const char *name)
{
    name = text_pool_add(builder->profile->texts, name);
    uint32_t location = GPOINTER_TO_UINT(g_hash_table_lookup(builder->locations, name))
                            ?: profile_add_label(builder->profile, name);
    g_hash_table_insert(builder->locations, (void *)name, GUINT_TO_POINTER(location));
    return location;
}

uint32_t *stack_builder_slot(struct stack_builder *builder, uint32_t source, uint32_t label)
{
    struct slot *slot = row_index_get(builder->index, &(struct slot){source, label, 0});
    return &slot->stack;
}
