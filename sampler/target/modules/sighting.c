#include "sampler/target/modules/sighting.h"

#include <sys/stat.h>

#include "lib/base/clock.h"
#include "lib/elf/segments.h"
#include "sampler/target/watchdog/helper_process.h"

static const struct sighting *find(const struct testimony *testimony, uint64_t address)
{
    for (unsigned index = 0; index < testimony->count; index++) {
        const struct sighting *sighting = &testimony->sightings[index];
        if (address >= sighting->start && address < sighting->end)
            return sighting;
    }
    return NULL;
}

static bool has_id(const struct module *module, const struct sighting *sighting)
{
    return module->has_build_id &&
           sighting->id_bytes == MIN(module->fingerprint.length, SIGHTING_ID_BYTES) &&
           memcmp(sighting->id, module->fingerprint.bytes, sighting->id_bytes) == 0;
}

struct comparison {
    const struct module *module;
    bool is_rewritten;
};

static void compare_with_path(void *context)
{
    struct comparison *comparison = context;
    const struct elf_file *file = comparison->module->file;
    struct stat status;
    comparison->is_rewritten = stat(comparison->module->path, &status) == 0 &&
                               status.st_ino == file->inode &&
                               modification_unix_ns(&status) != file->modified_unix_ns;
}

/* A file that is written over keeps its inode. What was read of it may be newer than the stack, or
 * older. A time in the future says only that some clock is wrong. */
static bool is_other_version(const struct module *module, int64_t taken_unix_ns)
{
    const struct elf_file *file = module->file;
    int64_t modified_ns = (int64_t)file->modified_unix_ns;
    if (modified_ns >= taken_unix_ns && modified_ns <= clock_read_ns(CLOCK_REALTIME))
        return true;
    struct comparison comparison = {.module = module};
    if (!file->image)
        helper_process_call(module->needs_helper, compare_with_path, &comparison);
    return comparison.is_rewritten;
}

bool testimony_confirms(const struct testimony *testimony, const struct mapping *mapping,
                        uint64_t address)
{
    const struct module *module = mapping->module;
    const struct sighting *sighting = find(testimony, address);
    if (!sighting)
        return !module->file;
    if (sighting->start - sighting->file_offset != mapping->start - mapping->file_offset)
        return false;
    if (!module->file)
        return true;
    if (module_file_has_changed(module))
        return false;
    if (sighting->id_bytes)
        return has_id(module, sighting);
    return sighting->inode == module->file->inode &&
           !is_other_version(module, testimony->taken_unix_ns);
}

static bool was_sighted(const struct module *module, const void *sighting)
{
    return has_id(module, sighting) && !module_file_has_changed(module);
}

bool sighting_place(const struct sighting *sighting, struct module_cache *modules,
                    struct mapping *mapping)
{
    struct module *module = module_cache_find(modules, was_sighted, sighting);
    uint64_t address;
    if (!module || !segments_mapping_address(module->file, sighting->file_offset,
                                             sighting->end - sighting->start, &address))
        return false;
    *mapping =
        (struct mapping){sighting->start, sighting->end, sighting->file_offset, .module = module};
    mapping->bias = mapping->load_bias = sighting->start - address;
    return true;
}
