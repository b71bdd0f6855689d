#include "sampler/modules/locator.h"

#include <inttypes.h>
#include <unistd.h>

#include "sampler/modules/loaded_image.h"
#include "sampler/modules/segments.h"
#include "sampler/modules/target_path.h"
#include "sampler/procfs/process.h"

#define DELETED_SUFFIX " (deleted)"

enum {
    MAX_DETACHED_BYTES = 1 << 20
};

char *locator_path(const struct maps_entry *entry)
{
    GString *path = g_string_new(*entry->path ? entry->path : "[anonymous]");
    if (g_str_has_suffix(path->str, DELETED_SUFFIX))
        g_string_truncate(path, path->len - strlen(DELETED_SUFFIX));
    g_string_replace(path, "\\012", "\n", 0);
    return g_string_free(path, false);
}

static bool holds_fingerprint(const struct mapping *mapping, pid_t tid)
{
    struct memory_range expected = mapping->module->fingerprint;
    uint8_t actual[MAX_FINGERPRINT_BYTES];
    return process_read_memory(tid, expected.address + mapping->home_bias, actual,
                               expected.length) == expected.length &&
           (expected.length == 0 || memcmp(actual, expected.bytes, expected.length) == 0);
}

/* Two files with no build ID may differ only in names that are not loaded. */
static enum presence presence_by_path(const struct mapping *mapping, pid_t tid)
{
    const struct module *module = mapping->module;
    g_autofree char *name =
        g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    g_autofree char *path = procfs_read_link(tid, name);
    if (!path || module->file->image || g_str_has_suffix(path, DELETED_SUFFIX))
        return PRESENCE_UNKNOWN;
    if (!g_str_equal(path, module->path))
        return PRESENCE_REFUTED;
    struct stat status;
    int found = target_path_find_for(tid, path, &status);
    if (found < 0)
        return PRESENCE_UNKNOWN;
    close(found);
    if (status.st_ino != module->file->inode)
        return PRESENCE_CHANGED;
    return modification_unix_ns(&status) == module->file->modified_unix_ns ? PRESENCE_CONFIRMED
                                                                           : PRESENCE_REFUTED;
}

enum presence mapping_presence(const struct mapping *mapping, pid_t tid)
{
    if (!mapping->module->file)
        return PRESENCE_UNKNOWN;
    if (!holds_fingerprint(mapping, tid))
        return PRESENCE_REFUTED;
    return mapping->module->has_build_id ? PRESENCE_CONFIRMED : presence_by_path(mapping, tid);
}

bool locator_place(struct module *module, pid_t tid, const struct maps_entry *entry,
                   struct mapping *mapping)
{
    *mapping = (struct mapping){entry->start, entry->end, entry->file_offset, 0, module, 0};
    uint64_t address;
    if (!module->file)
        return true;
    if (elf_file_has_changed(module->file) ||
        !segments_mapping_address(module->file, entry->file_offset, entry->end - entry->start,
                                  &address))
        return false;
    mapping->bias = mapping->home_bias = entry->start - address;
    return mapping_presence(mapping, tid) != PRESENCE_REFUTED &&
           (module->has_build_id || module->file->inode == entry->inode);
}

static struct module *try_file(enum module_kind kind, struct elf_file *file, pid_t tid,
                               const struct maps_entry *entry)
{
    if (!file)
        return NULL;
    g_autofree char *path = locator_path(entry);
    struct module *module = module_create(kind, path, file);
    if (!module->file || !locator_place(module, tid, entry, &(struct mapping){0}))
        g_clear_pointer(&module, module_destroy);
    return module;
}

static struct module *try_link(const char *link, pid_t tid, const struct maps_entry *entry)
{
    struct elf_file *file = elf_file_open(link);
    /* A plugin may be written over once it is unloaded, with samples in it still to be named. */
    if (file && file->file_bytes <= MAX_DETACHED_BYTES)
        file_guard_detach(file->guard);
    return try_file(MODULE_FILE, file, tid, entry);
}

static struct module *try_path(const char *root, pid_t tid, const struct maps_entry *entry)
{
    g_autofree char *path = locator_path(entry);
    int found = target_path_find(root, path, &(struct stat){0});
    if (found < 0)
        return NULL;
    g_autofree char *link = target_path_reopening(found);
    struct module *module = try_link(link, tid, entry);
    close(found);
    return module;
}

static struct module *open_vdso(pid_t tid, const struct maps_entry *entry)
{
    void *image = g_malloc(entry->end - entry->start);
    size_t bytes = process_read_memory(tid, entry->start, image, entry->end - entry->start);
    return try_file(MODULE_VDSO, elf_file_from_memory(image, bytes), tid, entry);
}

struct module *locator_open(pid_t tid, const struct maps_entry *entry, uint64_t header_address)
{
    if (g_str_equal(entry->path, "[vdso]"))
        return open_vdso(tid, entry);
    if (entry->path[0] != '/')
        return NULL;
    /* This leads to the very file, deleted or not, but needs a capability. */
    g_autofree char *mapped =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, entry->start, entry->end);
    g_autofree char *root = g_strdup_printf("/proc/%d/root", tid);
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", tid);
    struct module *module = try_link(mapped, tid, entry);
    module = module ?: try_path(root, tid, entry);
    /* Under chroot, the maps give paths from the reader's root. */
    module = module ?: try_path("/", tid, entry);
    module = module ?: try_link(executable, tid, entry);
    return module
               ?: try_file(MODULE_FILE, loaded_image_read(tid, header_address, entry), tid, entry);
}
