#include "sampler/target/modules/held_files.h"

#include "sampler/target/modules/locator.h"

static bool is_held_for(const struct mapping *mapping, const struct address_space *space)
{
    return mapping->module->holder == space->pid && module_holds_file(mapping->module);
}

bool held_files_are_mapped(const struct address_space *space)
{
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (is_held_for(mapping, space) && !mapping_is_there(mapping, space->tid))
            return false;
    }
    return true;
}

static void keep_own(void *process G_GNUC_UNUSED, void *element, void *kept)
{
    const struct address_space *space = element;
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (is_held_for(mapping, space))
            g_hash_table_add(kept, mapping->module);
    }
}

/* Where the file cannot be had again, as when it is deleted, the old mapping has to stay. */
static void take_over_others(void *process G_GNUC_UNUSED, void *element, void *kept)
{
    const struct address_space *space = element;
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (!module_holds_file(mapping->module) || !g_hash_table_add(kept, mapping->module))
            continue;
        mapping->module->holder = space->pid;
        locator_reopen(mapping->module, space->tid, mapping->start, mapping->end);
    }
}

void held_files_release(struct catalog *catalog, GHashTable *spaces)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(spaces, keep_own, kept);
    g_hash_table_foreach(spaces, take_over_others, kept);
    catalog_release(catalog, kept);
}
