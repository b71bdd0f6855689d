#include "sampler/target/modules/catalog.h"

#include <inttypes.h>

#include "sampler/target/modules/locator.h"
#include "sampler/target/procfs/mounts.h"

enum {
    /* Modules that nothing maps are kept for a while, as a build runs the same few again. */
    IDLE_MODULES = 64,
    MAX_ROOTS_TRIED = 8,
    MAX_COPIED_BYTES = 64 << 20, /* of all large modules together */
};

struct known_module {
    struct module *module;
    char *identity;
    uint64_t last_use;
    uint64_t copied_bytes;
    bool is_lost; /* its file was released, and no root led to it again */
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

/* The process that wants it is gone, but a relative of it may have the same mounts. */
static bool regain(const struct catalog *catalog, struct known_module *known)
{
    struct module *module = known->module;
    const GList *link = catalog->pids.head;
    for (unsigned tried = 0; link && tried < MAX_ROOTS_TRIED; tried++, link = link->next)
        if (!known->is_lost && module_is_released(module))
            locator_reopen(module, GPOINTER_TO_INT(link->data), 0, 0);
    known->is_lost = module_is_released(module);
    return !known->is_lost;
}

struct module *catalog_find(struct catalog *catalog,
                            bool (*test)(const struct module *, const void *), const void *context)
{
    for (unsigned index = 0; index < catalog->modules->len; index++) {
        struct known_module *known = catalog->modules->pdata[index];
        if (test(known->module, context) && regain(catalog, known)) {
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
    if (!known)
        return false;
    known->last_use = ++catalog->uses;
    if (module_is_released(known->module) &&
        !locator_reopen(known->module, tid, entry->start, entry->end))
        return false;
    known->is_lost = false;
    return locator_place(known->module, tid, entry, mapping);
}

static struct known_module *remember(struct catalog *catalog, const char *identity,
                                     struct module *module)
{
    struct known_module *known = g_new(struct known_module, 1);
    *known = (struct known_module){module, g_strdup(identity), .last_use = ++catalog->uses};
    g_ptr_array_add(catalog->modules, known);
    g_hash_table_replace(catalog->by_identity, known->identity, known);
    return known;
}

/* A job that has mounted a file system may unmount it before the exit of its program is noticed. */
static void copy_if_newly_mounted(struct catalog *catalog, struct known_module *known,
                                  uint64_t device)
{
    const struct elf_file *file = known->module->file;
    if (!module_holds_file(known->module) || !catalog->old_devices ||
        g_hash_table_contains(catalog->old_devices, (void *)device) ||
        file->file_bytes > MAX_COPIED_BYTES - catalog->copied_bytes)
        return;
    file_guard_detach(file->guard);
    known->copied_bytes = file->file_bytes;
    catalog->copied_bytes += file->file_bytes;
}

static struct mapping resolve(struct catalog *catalog, pid_t tid, const struct maps_entry *entry,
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
    if (module)
        copy_if_newly_mounted(catalog, remember(catalog, identity, module), entry->device);
    if (module && locator_place(module, tid, entry, &mapping))
        return mapping;
    if (!recall(catalog, path, tid, entry, &mapping))
        locator_place(remember(catalog, path, module_create(MODULE_ANONYMOUS, path, NULL))->module,
                      tid, entry, &mapping);
    return mapping;
}

struct mapping catalog_resolve(struct catalog *catalog, pid_t pid, pid_t tid,
                               const struct maps_entry *entry, uint64_t header_address)
{
    struct mapping mapping = resolve(catalog, tid, entry, header_address);
    mapping.module->holder = mapping.module->holder ?: pid;
    return mapping;
}

void catalog_release(struct catalog *catalog, GHashTable *mapped)
{
    for (unsigned index = 0; index < catalog->modules->len; index++) {
        struct module *module = ((struct known_module *)catalog->modules->pdata[index])->module;
        if (!module_holds_file(module) || g_hash_table_contains(mapped, module))
            continue;
        file_guard_release(module->file->guard);
        module->holder = 0;
    }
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
        catalog->copied_bytes -= known->copied_bytes;
        g_ptr_array_remove_index_fast(catalog->modules, index);
    }
    catalog->sweep_count = catalog->modules->len + MAX(IDLE_MODULES, catalog->modules->len / 4);
}
