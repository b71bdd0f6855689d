#include "sampler/target/modules/locator.h"

#include <inttypes.h>
#include <unistd.h>

#include "sampler/target/modules/loaded_image.h"
#include "sampler/target/modules/segments.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/watchdog/helper.h"
#include "sampler/target/watchdog/wait_note.h"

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

static char *mapping_link(uint64_t start, uint64_t end)
{
    return g_strdup_printf("map_files/%" PRIx64 "-%" PRIx64, start, end);
}

bool mapping_is_there(const struct mapping *mapping, pid_t tid)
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

/* Two files with no build ID may differ only in names that are not loaded. */
static enum presence presence_by_path(const struct mapping *mapping, pid_t tid)
{
    const struct module *module = mapping->module;
    g_autofree char *name = mapping_link(mapping->start, mapping->end);
    g_autofree char *path = procfs_read_link(tid, name);
    if (!path || module->file->image || g_str_has_suffix(path, DELETED_SUFFIX))
        return PRESENCE_UNKNOWN;
    if (!g_str_equal(path, module->path))
        return PRESENCE_REFUTED;
    struct lookup lookup = {.tid = tid, .path = path};
    helper_call(module->needs_helper, look_up, &lookup);
    if (!lookup.is_found)
        return PRESENCE_UNKNOWN;
    if (lookup.status.st_ino != module->file->inode)
        return PRESENCE_CHANGED;
    return modification_unix_ns(&lookup.status) == module->file->modified_unix_ns
               ? PRESENCE_CONFIRMED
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
    if (module_file_has_changed(module) ||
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

/* In the order in which they are tried. */
enum place {
    PLACE_MAPPING, /* this leads to the very file, deleted or not, but needs a capability */
    PLACE_ITS_ROOT,
    PLACE_OUR_ROOT, /* under chroot, the maps give paths from the reader's root */
    PLACE_EXECUTABLE,
    PLACE_LIMIT,
};

struct search {
    pid_t tid;
    uint64_t start, end;
    const char *path;
    struct elf_file *known; /* to be opened again, or NULL */
    enum place next;
    struct elf_file *found;
    bool needs_helper;
};

static void try_link(struct search *search, const char *link)
{
    if (search->known)
        search->found = elf_file_reopen(search->known, link) ? search->known : NULL;
    else
        search->found = elf_file_open(link);
    if (!search->found)
        return;
    search->needs_helper = helper_is_needed_for(link);
    /* A plugin may be written over once it is unloaded, with samples in it still to be named. */
    if (search->found->file_bytes <= MAX_DETACHED_BYTES)
        file_guard_detach(search->found->guard);
}

static void try_root(struct search *search, const char *root)
{
    int found = target_path_find(root, search->path, &(struct stat){0});
    if (found < 0)
        return;
    g_autofree char *link = target_path_reopening(found);
    try_link(search, link);
    close(found);
}

static void try_place(struct search *search, enum place place)
{
    g_autofree char *mapped = mapping_link(search->start, search->end);
    const char *const names[PLACE_LIMIT] = {
        [PLACE_MAPPING] = mapped, [PLACE_ITS_ROOT] = "root", [PLACE_EXECUTABLE] = "exe"};
    g_autofree char *path =
        names[place] ? g_strdup_printf("/proc/%d/%s", search->tid, names[place]) : g_strdup("/");
    if (place == PLACE_ITS_ROOT || place == PLACE_OUR_ROOT)
        try_root(search, path);
    else
        try_link(search, path);
}

static void try_places(void *context)
{
    struct search *search = context;
    while (!search->found && search->next < PLACE_LIMIT)
        try_place(search, search->next++);
}

/* Goes on to the next place that has a file. A JIT compiler may have hundreds of memfd mappings. */
static bool find_next(struct search *search)
{
    search->found = NULL;
    wait_note_file(search->path);
    if (search->next < PLACE_LIMIT)
        helper_call(!g_str_has_prefix(search->path, "/memfd:"), try_places, search);
    return search->found;
}

bool locator_reopen(struct module *module, pid_t tid, uint64_t start, uint64_t end)
{
    return find_next(&(struct search){tid, start, end, module->path, .known = module->file});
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
    g_autofree char *path = locator_path(entry);
    for (struct search search = {tid, entry->start, entry->end, .path = path};
         find_next(&search);) {
        struct module *module = try_file(MODULE_FILE, search.found, tid, entry);
        if (module) {
            module->needs_helper = search.needs_helper;
            return module;
        }
    }
    return try_file(MODULE_FILE, loaded_image_read(tid, header_address, entry), tid, entry);
}
