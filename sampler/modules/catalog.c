#include "sampler/modules/catalog.h"

#include <inttypes.h>

#include "sampler/modules/locator.h"

enum {
    /* Modules that nothing maps are kept for a while, as a build runs the same few again. */
    IDLE_MODULES = 64
};

struct known_module {
    struct module *module;
    char *identity;
    uint64_t last_use;
};

struct catalog {
    GPtrArray *modules;      /* struct known_module */
    GHashTable *by_identity; /* text to the newest struct known_module that had it */
    uint64_t uses;
    unsigned sweep_count; /* of modules, at which the next sweep is due */
    uint64_t generation;
};

static void destroy_known(void *pointer)
{
    struct known_module *known = pointer;
    module_destroy(known->module);
    g_free(known->identity);
    g_free(known);
}

struct catalog *catalog_create(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->modules = g_ptr_array_new_with_free_func(destroy_known);
    catalog->sweep_count = 2 * IDLE_MODULES;
    catalog->by_identity = g_hash_table_new(g_str_hash, g_str_equal);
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

struct module *catalog_find(struct catalog *catalog,
                            bool (*test)(const struct module *, const void *), const void *context)
{
    for (unsigned index = 0; index < catalog->modules->len; index++) {
        struct known_module *known = catalog->modules->pdata[index];
        if (test(known->module, context)) {
            known->last_use = ++catalog->uses;
            return known->module;
        }
    }
    return NULL;
}

static bool recall(struct catalog *catalog, const char *identity, pid_t tid,
                   const struct maps_entry *entry, struct mapping *mapping)
{
    struct known_module *known = g_hash_table_lookup(catalog->by_identity, identity);
    if (known)
        known->last_use = ++catalog->uses;
    return known && locator_place(known->module, tid, entry, mapping);
}

static struct module *remember(struct catalog *catalog, const char *identity, struct module *module)
{
    struct known_module *known = g_new(struct known_module, 1);
    *known = (struct known_module){module, g_strdup(identity), ++catalog->uses};
    g_ptr_array_add(catalog->modules, known);
    g_hash_table_replace(catalog->by_identity, known->identity, known);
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

bool catalog_needs_sweep(const struct catalog *catalog)
{
    return catalog->modules->len >= catalog->sweep_count;
}

static int compare_uses(const void *left_pointer, const void *right_pointer)
{
    const struct known_module *const *left = left_pointer, *const *right = right_pointer;
    return ((*left)->last_use > (*right)->last_use) - ((*left)->last_use < (*right)->last_use);
}

void catalog_sweep(struct catalog *catalog, GHashTable *mapped)
{
    g_ptr_array_sort(catalog->modules, compare_uses);
    unsigned idle = 0;
    for (unsigned index = catalog->modules->len; index-- > 0;) {
        const struct known_module *known = catalog->modules->pdata[index];
        if (g_hash_table_contains(mapped, known->module) || ++idle <= IDLE_MODULES)
            continue;
        if (g_hash_table_lookup(catalog->by_identity, known->identity) == known)
            g_hash_table_remove(catalog->by_identity, known->identity);
        g_ptr_array_remove_index_fast(catalog->modules, index);
    }
    catalog->sweep_count = catalog->modules->len + MAX(IDLE_MODULES, catalog->modules->len / 4);
}
