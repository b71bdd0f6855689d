#include "sampler/modules/catalog.h"

#include <inttypes.h>

#include "sampler/modules/locator.h"

struct catalog {
    GPtrArray *modules;
    GHashTable *by_identity; /* text to the newest struct module that had it */
    uint64_t generation;
};

struct catalog *catalog_create(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->modules = g_ptr_array_new_with_free_func((GDestroyNotify)module_destroy);
    catalog->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    g_hash_table_unref(catalog->by_identity);
    g_ptr_array_unref(catalog->modules);
    g_free(catalog);
}

uint64_t catalog_next_generation(struct catalog *catalog)
{
    return ++catalog->generation;
}

static bool recall(struct catalog *catalog, const char *identity, pid_t tid,
                   const struct maps_entry *entry, struct mapping *mapping)
{
    struct module *module = g_hash_table_lookup(catalog->by_identity, identity);
    return module && locator_place(module, tid, entry, mapping);
}

static struct module *remember(struct catalog *catalog, const char *identity, struct module *module)
{
    g_ptr_array_add(catalog->modules, module);
    g_hash_table_insert(catalog->by_identity, g_strdup(identity), module);
    return module;
}

struct mapping catalog_resolve(struct catalog *catalog, pid_t tid, const struct maps_entry *entry,
                               uint64_t header_address)
{
    g_autofree char *path = locator_path(entry);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 " %" PRIu64 " %s", entry->device, entry->inode, path);
    struct mapping mapping;
    if (recall(catalog, identity, tid, entry, &mapping))
        return mapping;
    /* A failure is not remembered: the module may have been half loaded, or half unloaded. */
    struct module *module = locator_open(tid, entry, header_address);
    if (module && locator_place(remember(catalog, identity, module), tid, entry, &mapping))
        return mapping;
    if (!recall(catalog, path, tid, entry, &mapping))
        locator_place(remember(catalog, path, module_create(MODULE_ANONYMOUS, path, NULL)), tid,
                      entry, &mapping);
    return mapping;
}
