#include "sampler/target/modules/catalog.h"

#include <inttypes.h>

#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/module_open.h"
#include "sampler/target/procfs/mounts.h"

enum {
    /* Modules that nothing maps are kept for a while, because a build runs the same tools again. */
    IDLE_MODULES = 64,
    MAX_ROOTS_TRIED = 8,
    MAX_COPIED_BYTES = 64 << 20, /* of all large modules together */
};

struct cached_module {
    struct module *module;
    char *identity;
    uint64_t last_use;
    uint64_t copied_bytes;
    bool is_lost; /* its file was released, and could not be opened again */
};

struct catalog {
    GPtrArray *modules;      /* struct known_module */
    GHashTable *by_identity; /* text to the newest struct known_module that had it */
    GQueue pids;             /* the newest first */
    GHashTable *old_devices; /* of the file systems that were mounted at the start; or NULL */
    uint64_t copied_bytes;
    uint64_t uses;
    unsigned sweep_count; /* of modules, at which the next sweep is due */
    uint64_t generation;
};

static void destroy_cached(void *pointer)
{
    struct cached_module *cached = pointer;
    module_destroy(cached->module);
    g_free(cached->identity);
    g_free(cached);
}

struct catalog *catalog_create(void)
{
    struct catalog *catalog = g_new0(struct catalog, 1);
    catalog->modules = g_ptr_array_new_with_free_func(destroy_cached);
    catalog->old_devices = mounts_list_devices(getpid(), "");
    catalog->sweep_count = 2 * IDLE_MODULES;
    catalog->by_identity = g_hash_table_new(g_str_hash, g_str_equal);
    return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
    g_hash_table_unref(catalog->by_identity);
    g_ptr_array_unref(catalog->modules);
    g_clear_pointer(&catalog->old_devices, g_hash_table_unref);
    g_queue_clear(&catalog->pids);
    g_free(catalog);
}

uint64_t catalog_next_generation(struct catalog *catalog)
{
    return ++catalog->generation;
}

void catalog_add_process(struct catalog *catalog, pid_t pid)
{
    g_queue_push_head(&catalog->pids, GINT_TO_POINTER(pid));
}

void catalog_remove_process(struct catalog *catalog, pid_t pid)
{
    g_queue_remove(&catalog->pids, GINT_TO_POINTER(pid));
}

/* The process that mapped the file is gone, but another may have the same mounts. */
static bool reopen_through_any_process(const struct catalog *catalog, struct cached_module *cached)
{
    struct module *module = cached->module;
    const GList *link = catalog->pids.head;
    for (unsigned tried = 0; link && tried < MAX_ROOTS_TRIED; tried++, link = link->next)
        if (!cached->is_lost && module_is_released(module))
            module_reopen(module, GPOINTER_TO_INT(link->data), 0, 0);
    cached->is_lost = module_is_released(module);
    return !cached->is_lost;
}

struct module *catalog_find(struct catalog *catalog,
                            bool (*test)(const struct module *, const void *), const void *context)
{
    for (unsigned index = 0; index < catalog->modules->len; index++) {
        struct cached_module *cached = catalog->modules->pdata[index];
        if (test(cached->module, context) && reopen_through_any_process(catalog, cached)) {
            cached->last_use = ++catalog->uses;
            return cached->module;
        }
    }
    return NULL;
}

static bool look_up(struct catalog *catalog, const char *identity, pid_t tid,
                    const struct maps_entry *entry, struct mapping *mapping)
{
    struct cached_module *cached = g_hash_table_lookup(catalog->by_identity, identity);
    if (!cached)
        return false;
    cached->last_use = ++catalog->uses;
    if (module_is_released(cached->module) &&
        !module_reopen(cached->module, tid, entry->start, entry->end))
        return false;
    cached->is_lost = false;
    return mapping_from_entry(mapping, cached->module, tid, entry);
}

static struct cached_module *add(struct catalog *catalog, const char *identity,
                                 struct module *module)
{
    struct cached_module *cached = g_new(struct cached_module, 1);
    *cached = (struct cached_module){module, g_strdup(identity), .last_use = ++catalog->uses};
    g_ptr_array_add(catalog->modules, cached);
    g_hash_table_replace(catalog->by_identity, cached->identity, cached);
    return cached;
}

/* A job that has mounted a file system may want to unmount it before we notice that its program has
 * exited. A copy of the file does not keep the mount busy. */
static void copy_if_newly_mounted(struct catalog *catalog, struct cached_module *cached,
                                  uint64_t device)
{
    const struct elf_file *file = cached->module->file;
    if (!module_holds_file(cached->module) || !catalog->old_devices ||
        g_hash_table_contains(catalog->old_devices, (void *)device) ||
        file->file_bytes > MAX_COPIED_BYTES - catalog->copied_bytes)
        return;
    file_guard_detach(file->guard);
    cached->copied_bytes = file->file_bytes;
    catalog->copied_bytes += file->file_bytes;
}

static struct mapping resolve(struct catalog *catalog, pid_t tid, const struct maps_entry *entry,
                              uint64_t header_address)
{
    g_autofree char *path = maps_entry_path(entry);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 " %" PRIu64 " %s", entry->device, entry->inode, path);
    struct mapping mapping;
    if (look_up(catalog, identity, tid, entry, &mapping))
        return mapping;
    /* A failure is not remembered: the module may have been half loaded, or half unloaded. */
    struct module *module = module_open(tid, entry, header_address);
    if (module)
        copy_if_newly_mounted(catalog, add(catalog, identity, module), entry->device);
    if (module && mapping_from_entry(&mapping, module, tid, entry))
        return mapping;
    if (look_up(catalog, path, tid, entry, &mapping))
        return mapping;
    module = add(catalog, path, module_create(MODULE_ANONYMOUS, path, NULL))->module;
    mapping_from_entry(&mapping, module, tid, entry);
    return mapping;
}

struct mapping catalog_resolve(struct catalog *catalog, pid_t pid, pid_t tid,
                               const struct maps_entry *entry, uint64_t header_address)
{
    struct mapping mapping = resolve(catalog, tid, entry, header_address);
    mapping.module->opened_for = mapping.module->opened_for ?: pid;
    return mapping;
}

void catalog_release(struct catalog *catalog, GHashTable *mapped)
{
    for (unsigned index = 0; index < catalog->modules->len; index++) {
        struct module *module = ((struct cached_module *)catalog->modules->pdata[index])->module;
        if (!module_holds_file(module) || g_hash_table_contains(mapped, module))
            continue;
        file_guard_release(module->file->guard);
        module->opened_for = 0;
    }
}

bool catalog_needs_sweep(const struct catalog *catalog)
{
    return catalog->modules->len >= catalog->sweep_count;
}

static int compare_uses(const void *left_pointer, const void *right_pointer)
{
    const struct cached_module *const *left = left_pointer, *const *right = right_pointer;
    return ((*left)->last_use > (*right)->last_use) - ((*left)->last_use < (*right)->last_use);
}

void catalog_sweep(struct catalog *catalog, GHashTable *mapped)
{
    g_ptr_array_sort(catalog->modules, compare_uses);
    unsigned idle = 0;
    for (unsigned index = catalog->modules->len; index-- > 0;) {
        const struct cached_module *cached = catalog->modules->pdata[index];
        if (g_hash_table_contains(mapped, cached->module) || ++idle <= IDLE_MODULES)
            continue;
        if (g_hash_table_lookup(catalog->by_identity, cached->identity) == cached)
            g_hash_table_remove(catalog->by_identity, cached->identity);
        catalog->copied_bytes -= cached->copied_bytes;
        g_ptr_array_remove_index_fast(catalog->modules, index);
    }
    catalog->sweep_count = catalog->modules->len + MAX(IDLE_MODULES, catalog->modules->len / 4);
}
