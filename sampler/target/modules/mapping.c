#include "sampler/target/modules/mapping.h"

#include <inttypes.h>

#include "lib/elf/segments.h"
#include "sampler/target/procfs/process.h"

static bool holds_fingerprint(const struct mapping *mapping, struct memory memory)
{
    struct memory_range expected = mapping->module->fingerprint;
    uint8_t actual[MAX_FINGERPRINT_BYTES];
    return memory_read(memory, expected.address + mapping->load_bias, actual, expected.length) ==
               expected.length &&
           (expected.length == 0 || memcmp(actual, expected.bytes, expected.length) == 0);
}

char *mapping_link(uint64_t start, uint64_t end)
{
    return g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);
}

bool mapping_has_same_path(const struct mapping *mapping, pid_t tid)
{
    g_autofree char *name = mapping_link(mapping->file_start, mapping->file_end);
    g_autofree char *path = procfs_read_link(tid, name);
    return path && g_str_has_prefix(path, mapping->module->path);
}

/* Two files without a build ID may differ only in their symbols, which are not loaded. */
static enum mapping_state verify_by_path(const struct mapping *mapping, pid_t tid)
{
    const struct module *module = mapping->module;
    g_autofree char *name = mapping_link(mapping->file_start, mapping->file_end);
    g_autofree char *path = procfs_read_link(tid, name);
    if (!path || module->file->image || g_str_has_suffix(path, DELETED_SUFFIX))
        return MAPPING_UNKNOWN;
    if (!g_str_equal(path, module->path))
        return MAPPING_GONE;
    struct stat status;
    if (!module_stat_path(module, tid, &status))
        return MAPPING_UNKNOWN;
    if (status.st_ino != module->file->inode)
        return MAPPING_PATH_CHANGED;
    return modification_unix_ns(&status) == module->file->modified_unix_ns ? MAPPING_CURRENT
                                                                           : MAPPING_GONE;
}

enum mapping_state mapping_verify(const struct mapping *mapping, struct memory memory)
{
    if (!mapping->module->file)
        return MAPPING_UNKNOWN;
    if (!holds_fingerprint(mapping, memory))
        return MAPPING_GONE;
    return mapping->module->has_build_id || memory.dead ? MAPPING_CURRENT
                                                        : verify_by_path(mapping, memory.tid);
}

static bool has_header_at(const struct elf_file *file, struct memory memory, uint64_t bias)
{
    GElf_Phdr first;
    char magic[SELFMAG];
    return segments_find(file, PT_LOAD, &first) && first.p_offset == 0 &&
           memory_read(memory, first.p_vaddr + bias, magic, SELFMAG) == SELFMAG &&
           memcmp(magic, ELFMAG, SELFMAG) == 0;
}

/* If two executable segments share a page of the file, only the place of the header tells which of
 * them is mapped. */
static bool find_bias(const struct elf_file *file, struct memory memory,
                      const struct maps_entry *entry, uint64_t *bias)
{
    int index = 0;
    if (!segments_next_bias(file, entry->start, entry->end, entry->file_offset, &index, bias))
        return false;
    for (uint64_t other;
         segments_next_bias(file, entry->start, entry->end, entry->file_offset, &index, &other);)
        if (!has_header_at(file, memory, *bias) && has_header_at(file, memory, other))
            *bias = other;
    return true;
}

bool mapping_from_entry(struct mapping *mapping, struct module *module, struct memory memory,
                        const struct code_entry *code)
{
    const struct maps_entry *entry = &code->maps;
    *mapping = (struct mapping){entry->start, entry->end, entry->file_offset, 0,
                                module,       0,          code->file_start,   code->file_end};
    if (!module->file)
        return true;
    if (module_file_has_changed(module) || !find_bias(module->file, memory, entry, &mapping->bias))
        return false;
    mapping->load_bias = mapping->bias;
    return mapping_verify(mapping, memory) != MAPPING_GONE &&
           (module->has_build_id || memory.dead || module->file->inode == entry->inode);
}
