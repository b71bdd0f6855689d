#include "sampler/target/modules/mapping.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/elf/segments.h"
#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/helper_process.h"

static bool holds_fingerprint(const struct mapping *mapping, pid_t tid)
{
    struct memory_range expected = mapping->module->fingerprint;
    uint8_t actual[MAX_FINGERPRINT_BYTES];
    return process_read_memory(tid, expected.address + mapping->load_bias, actual,
                               expected.length) == expected.length &&
           (expected.length == 0 || memcmp(actual, expected.bytes, expected.length) == 0);
}

char *mapping_link(uint64_t start, uint64_t end)
{
    return g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);
}

bool mapping_has_same_path(const struct mapping *mapping, pid_t tid)
{
    g_autofree char *name = mapping_link(mapping->start, mapping->end);
    g_autofree char *path = procfs_read_link(tid, name);
    return path && g_str_has_prefix(path, mapping->module->path);
}

struct lookup {
    pid_t tid;
    const char *path;
    struct stat status;
    bool is_found;
};

static void look_up(void *context)
{
    struct lookup *lookup = context;
    int found = target_path_find_for(lookup->tid, lookup->path, &lookup->status);
    lookup->is_found = found >= 0;
    if (lookup->is_found)
        close(found);
}

/* Two files without a build ID may differ only in their symbols, which are not loaded. */
static enum mapping_state verify_by_path(const struct mapping *mapping, pid_t tid)
{
    const struct module *module = mapping->module;
    g_autofree char *name = mapping_link(mapping->start, mapping->end);
    g_autofree char *path = procfs_read_link(tid, name);
    if (!path || module->file->image || g_str_has_suffix(path, DELETED_SUFFIX))
        return MAPPING_UNKNOWN;
    if (!g_str_equal(path, module->path))
        return MAPPING_GONE;
    struct lookup lookup = {.tid = tid, .path = path};
    helper_process_call(module->needs_helper, look_up, &lookup);
    if (!lookup.is_found)
        return MAPPING_UNKNOWN;
    if (lookup.status.st_ino != module->file->inode)
        return MAPPING_PATH_CHANGED;
    return modification_unix_ns(&lookup.status) == module->file->modified_unix_ns ? MAPPING_CURRENT
                                                                                  : MAPPING_GONE;
}

enum mapping_state mapping_verify(const struct mapping *mapping, pid_t tid)
{
    if (!mapping->module->file)
        return MAPPING_UNKNOWN;
    if (!holds_fingerprint(mapping, tid))
        return MAPPING_GONE;
    return mapping->module->has_build_id ? MAPPING_CURRENT : verify_by_path(mapping, tid);
}

bool mapping_from_entry(struct mapping *mapping, struct module *module, pid_t tid,
                        const struct maps_entry *entry)
{
    *mapping = (struct mapping){entry->start, entry->end, entry->file_offset, 0, module, 0};
    uint64_t address;
    if (!module->file)
        return true;
    if (module_file_has_changed(module) ||
        !segments_mapping_address(module->file, entry->file_offset, entry->end - entry->start,
                                  &address))
        return false;
    mapping->bias = mapping->load_bias = entry->start - address;
    return mapping_verify(mapping, tid) != MAPPING_GONE &&
           (module->has_build_id || module->file->inode == entry->inode);
}
