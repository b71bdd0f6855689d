#include "sampler/modules/catalog.h"

#include <inttypes.h>

#include "sampler/modules/segments.h"
#include "sampler/procfs/process.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    MAX_FINGERPRINT_BYTES = 64
};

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

enum presence mapping_presence(const struct mapping *mapping, pid_t tid)
{
    struct memory_range expected = mapping->module->fingerprint;
    uint8_t actual[MAX_FINGERPRINT_BYTES];
    size_t bytes = MIN(expected.length, sizeof actual);
    if (bytes == 0)
        return PRESENCE_UNKNOWN;
    bool same =
        process_read_memory(tid, expected.address + mapping->bias, actual, bytes) == bytes &&
        memcmp(actual, expected.bytes, bytes) == 0;
    return same ? PRESENCE_CONFIRMED : PRESENCE_REFUTED;
}

/* False if the module cannot be what the entry maps. */
static bool place(struct module *module, pid_t tid, const struct maps_entry *entry,
                  struct mapping *mapping)
{
    *mapping = (struct mapping){entry->start, entry->end, entry->file_offset, 0, module};
    uint64_t address;
    if (!module->file)
        return true;
    if (!segments_mapping_address(module->file, entry->file_offset, entry->end - entry->start,
                                  &address))
        return false;
    mapping->bias = entry->start - address;
    enum presence presence = mapping_presence(mapping, tid);
    if (presence != PRESENCE_UNKNOWN)
        return presence == PRESENCE_CONFIRMED;
    return module->kind == MODULE_VDSO || module->file->inode == entry->inode;
}

static struct module *try_file(enum module_kind kind, const char *path, struct elf_file *file,
                               pid_t tid, const struct maps_entry *entry)
{
    struct module *module = module_create(kind, path, file);
    if (!module->file || !place(module, tid, entry, &(struct mapping){0}))
        g_clear_pointer(&module, module_destroy);
    return module;
}

static struct module *open_vdso(const char *path, pid_t tid, const struct maps_entry *entry)
{
    void *image = g_malloc(entry->end - entry->start);
    size_t bytes = process_read_memory(tid, entry->start, image, entry->end - entry->start);
    return try_file(MODULE_VDSO, path, elf_file_from_memory(image, bytes), tid, entry);
}

static struct module *open_file(const char *path, pid_t tid, const struct maps_entry *entry)
{
    /* The first leads to the very file, deleted or not, but needs a capability. */
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start, entry->end);
    g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", tid, path);
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", tid);
    const char *places[] = {mapped, in_its_root, path, executable};
    struct module *module = NULL;
    for (size_t index = 0; !module && index < G_N_ELEMENTS(places); index++)
        module = try_file(MODULE_FILE, path, elf_file_open(places[index]), tid, entry);
    return module;
}

static char *module_path(const struct maps_entry *entry)
{
    size_t length = strlen(entry->path);
    if (g_str_has_suffix(entry->path, DELETED_SUFFIX))
        length -= strlen(DELETED_SUFFIX);
    return length ? g_strndup(entry->path, length) : g_strdup("[anonymous]");
}

static struct module *open_module(const char *path, pid_t tid, const struct maps_entry *entry)
{
    if (g_str_equal(path, "[vdso]"))
        return open_vdso(path, tid, entry);
    return path[0] == '/' ? open_file(path, tid, entry) : NULL;
}

static bool recall(struct catalog *catalog, const char *identity, pid_t tid,
                   const struct maps_entry *entry, struct mapping *mapping)
{
    struct module *module = g_hash_table_lookup(catalog->by_identity, identity);
    return module && place(module, tid, entry, mapping);
}

static struct module *remember(struct catalog *catalog, const char *identity, struct module *module)
{
    g_ptr_array_add(catalog->modules, module);
    g_hash_table_insert(catalog->by_identity, g_strdup(identity), module);
    return module;
}

struct mapping catalog_resolve(struct catalog *catalog, pid_t tid, const struct maps_entry *entry)
{
    g_autofree char *path = module_path(entry);
    g_autofree char *identity =
        g_strdup_printf("%" PRIx64 " %" PRIu64 " %s", entry->device, entry->inode, path);
    struct mapping mapping;
    if (recall(catalog, identity, tid, entry, &mapping))
        return mapping;
    /* A failure is not remembered: the module may have been half loaded, or half unloaded. */
    struct module *module = open_module(path, tid, entry);
    if (module && place(remember(catalog, identity, module), tid, entry, &mapping))
        return mapping;
    if (!recall(catalog, path, tid, entry, &mapping))
        place(remember(catalog, path, module_create(MODULE_ANONYMOUS, path, NULL)), tid, entry,
              &mapping);
    return mapping;
}
