#include "sampler/target/modules/module_cache.h"

#include <inttypes.h>

#include "lib/base/compare.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/module_open.h"
#include "sampler/target/procfs/process.h"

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

struct module_cache {
    GPtrArray *modules;      /* struct cached_module */
    GHashTable *by_identity; /* text to the newest struct cached_module that had it */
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

struct module_cache *module_cache_create(void)
{
    struct module_cache *cache = g_new0(struct module_cache, 1);
    cache->modules = g_ptr_array_new_with_free_func(destroy_cached);
    cache->old_devices = procfs_mounted_devices(getpid(), "");
    cache->sweep_count = 2 * IDLE_MODULES;
    cache->by_identity = g_hash_table_new(g_str_hash, g_str_equal);
    return cache;
}

void module_cache_destroy(struct module_cache *cache)
{
    g_hash_table_unref(cache->by_identity);
    g_ptr_array_unref(cache->modules);
    g_clear_pointer(&cache->old_devices, g_hash_table_unref);
    g_queue_clear(&cache->pids);
    g_free(cache);
}

uint64_t module_cache_next_generation(struct module_cache *cache)
{
    return ++cache->generation;
}

void module_cache_add_process(struct module_cache *cache, pid_t pid)
{
    g_queue_push_head(&cache->pids, GINT_TO_POINTER(pid));
}

void module_cache_remove_process(struct module_cache *cache, pid_t pid)
{
    g_queue_remove(&cache->pids, GINT_TO_POINTER(pid));
}

/* The process that mapped the file is gone, but another may have the same mounts. */
static bool reopen_through_any_process(const struct module_cache *cache,
                                       struct cached_module *cached)
{
    struct module *module = cached->module;
    const GList *link = cache->pids.head;
    for (unsigned tried = 0; link && tried < MAX_ROOTS_TRIED; tried++, link = link->next)
        if (!cached->is_lost && module_is_released(module))
            module_reopen(module, GPOINTER_TO_INT(link->data), 0, 0);
    cached->is_lost = module_is_released(module);
    return !cached->is_lost;
}

struct module *module_cache_find(struct module_cache *cache,
                                 bool (*test)(const struct module *, const void *),
                                 const void *context)
{
    for (unsigned index = 0; index < cache->modules->len; index++) {
        struct cached_module *cached = cache->modules->pdata[index];
        if (test(cached->module, context) && reopen_through_any_process(cache, cached)) {
            cached->last_use = ++cache->uses;
            return cached->module;
        }
    }
    return NULL;
}

GPtrArray *module_cache_list(const struct module_cache *cache)
{
    GPtrArray *modules = g_ptr_array_sized_new(cache->modules->len);
    for (unsigned index = 0; index < cache->modules->len; index++)
        g_ptr_array_add(modules, ((struct cached_module *)cache->modules->pdata[index])->module);
    return modules;
}

static bool look_up(struct module_cache *cache, const char *identity, struct memory memory,
                    const struct code_entry *code, struct mapping *mapping)
{
    struct cached_module *cached = g_hash_table_lookup(cache->by_identity, identity);
    if (!cached)
        return false;
    cached->last_use = ++cache->uses;
    if (module_is_released(cached->module) &&
        !module_reopen(cached->module, memory.tid, code->file_start, code->file_end))
        return false;
    cached->is_lost = false;
    return mapping_from_entry(mapping, cached->module, memory, code);
}

static struct cached_module *add(struct module_cache *cache, const char *identity,
                                 struct module *module)
{
    struct cached_module *cached = g_new(struct cached_module, 1);
    *cached = (struct cached_module){module, g_strdup(identity), .last_use = ++cache->uses};
    g_ptr_array_add(cache->modules, cached);
    g_hash_table_replace(cache->by_identity, cached->identity, cached);
    return cached;
}

/* A job that has mounted a file system may want to unmount it before we notice that its program has
 * exited. A copy of the file does not keep the mount busy. */
static void copy_if_newly_mounted(struct module_cache *cache, struct cached_module *cached,
                                  uint64_t device)
{
    const struct elf_file *file = cached->module->file;
    if (!module_holds_file(cached->module) || !cache->old_devices ||
        g_hash_table_contains(cache->old_devices, (void *)device) ||
        file->file_bytes > MAX_COPIED_BYTES - cache->copied_bytes)
        return;
    file_guard_detach(file->guard);
    cached->copied_bytes = file->file_bytes;
    cache->copied_bytes += file->file_bytes;
}

static struct mapping resolve(struct module_cache *cache, struct memory memory,
                              const struct code_entry *code)
{
    const struct maps_entry *entry = &code->maps;
    g_autofree char *path = maps_entry_path(entry);
    bool has_name = entry->inode || g_str_equal(path, "[vdso]");
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 " %" PRIu64 " %" PRIx64 " %s", entry->device, entry->inode,
                        has_name ? code->module_offset : code->header_address, path);
    struct mapping mapping;
    if (look_up(cache, identity, memory, code, &mapping))
        return mapping;
    /* A failure is not remembered: the module may have been half loaded, or half unloaded. */
    struct module *module = module_open(memory, code);
    if (module)
        copy_if_newly_mounted(cache, add(cache, identity, module), entry->device);
    if (module && mapping_from_entry(&mapping, module, memory, code))
        return mapping;
    if (look_up(cache, path, memory, code, &mapping))
        return mapping;
    module = add(cache, path, module_create(MODULE_ANONYMOUS, path, NULL))->module;
    mapping_from_entry(&mapping, module, memory, code);
    return mapping;
}

struct mapping module_cache_resolve(struct module_cache *cache, pid_t pid, struct memory memory,
                                    const struct code_entry *code)
{
    struct mapping mapping = resolve(cache, memory, code);
    mapping.module->opened_for = mapping.module->opened_for ?: pid;
    return mapping;
}

void module_cache_release(struct module_cache *cache, GHashTable *mapped)
{
    for (unsigned index = 0; index < cache->modules->len; index++) {
        struct module *module = ((struct cached_module *)cache->modules->pdata[index])->module;
        if (!module_holds_file(module) || g_hash_table_contains(mapped, module))
            continue;
        file_guard_release(module->file->guard);
        module->opened_for = 0;
    }
}

bool module_cache_needs_sweep(const struct module_cache *cache)
{
    return cache->modules->len >= cache->sweep_count;
}

static int compare_uses(const void *left_pointer, const void *right_pointer)
{
    const struct cached_module *const *left = left_pointer, *const *right = right_pointer;
    return COMPARE((*left)->last_use, (*right)->last_use);
}

void module_cache_sweep(struct module_cache *cache, GHashTable *mapped)
{
    g_ptr_array_sort(cache->modules, compare_uses);
    unsigned idle = 0;
    for (unsigned index = cache->modules->len; index-- > 0;) {
        const struct cached_module *cached = cache->modules->pdata[index];
        if (g_hash_table_contains(mapped, cached->module) || ++idle <= IDLE_MODULES)
            continue;
        if (g_hash_table_lookup(cache->by_identity, cached->identity) == cached)
            g_hash_table_remove(cache->by_identity, cached->identity);
        cache->copied_bytes -= cached->copied_bytes;
        g_ptr_array_remove_index_fast(cache->modules, index);
    }
    cache->sweep_count = cache->modules->len + MAX(IDLE_MODULES, cache->modules->len / 4);
}
