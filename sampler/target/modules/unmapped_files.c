#include "sampler/target/modules/unmapped_files.h"

#include "sampler/target/modules/module_open.h"

static bool was_opened_for(const struct mapping *mapping, const struct address_space *space)
{
    return mapping->module->opened_for == space->pid && module_holds_file(mapping->module);
}

bool has_unmapped_files(const struct address_space *space)
{
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (was_opened_for(mapping, space) && !mapping_has_same_path(mapping, space->memory.tid))
            return true;
    }
    return false;
}

static void keep_own(void *process G_GNUC_UNUSED, void *element, void *kept)
{
    const struct address_space *space = element;
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (was_opened_for(mapping, space))
            g_hash_table_add(kept, mapping->module);
    }
}

/* If the file cannot be opened again, as when it is deleted, our old mapping of it has to stay. */
static void take_over_others(void *process G_GNUC_UNUSED, void *element, void *kept)
{
    const struct address_space *space = element;
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (!module_holds_file(mapping->module) || !g_hash_table_add(kept, mapping->module))
            continue;
        mapping->module->opened_for = space->pid;
        module_reopen(mapping->module, space->memory.tid, mapping->file_start, mapping->file_end);
    }
}

GHashTable *find_mapped_files(GHashTable *spaces)
{
    GHashTable *kept = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(spaces, keep_own, kept);
    g_hash_table_foreach(spaces, take_over_others, kept);
    return kept;
}
