#include "sampler/target/modules/module_open.h"

#include <unistd.h>

#include "sampler/target/modules/code_maps.h"
#include "sampler/target/modules/loaded_image.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/watchdog/helper_process.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    MAX_COPIED_BYTES = 1 << 20,
    MAX_DESCRIPTORS = 4096, /* that are searched for a file */
};

static struct module *try_file(enum module_kind kind, struct elf_file *file, struct memory memory,
                               const struct code_entry *code)
{
    if (!file)
        return NULL;
    g_autofree char *path = maps_entry_path(&code->maps);
    struct module *module = module_create(kind, path, file);
    if (!module->file || !mapping_from_entry(&(struct mapping){0}, module, memory, code))
        g_clear_pointer(&module, module_destroy);
    return module;
}

/* Where a file may be found, in the order in which the places are tried. */
enum place {
    PLACE_MAPPING, /* this leads to the very file, deleted or not, but needs a capability */
    PLACE_ITS_ROOT,
    PLACE_OUR_ROOT, /* under chroot, the maps give paths from the reader's root */
    PLACE_EXECUTABLE,
    PLACE_DESCRIPTOR, /* for a memfd or a deleted file that the process still has open */
    PLACE_LIMIT,
};

struct search {
    pid_t tid;
    uint64_t start, end;
    const char *path;
    uint64_t offset;        /* of the module in the file */
    uint64_t deleted_inode; /* 0 unless the file is deleted */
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
        search->found = elf_file_open_at(link, search->offset);
    if (!search->found)
        return;
    search->needs_helper = path_is_on_fuse(link);
    /* A small file is copied, because a plugin may be unloaded and overwritten before the samples
     * in it are named. */
    if (search->found->file_bytes <= MAX_COPIED_BYTES)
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

/* Reading a link touches no file, so only one of the right name is followed. */
static void try_descriptors(struct search *search, const char *folder)
{
    g_autoptr(GDir) descriptors = search->deleted_inode ? g_dir_open(folder, 0, NULL) : NULL;
    g_autofree char *wanted = g_strconcat(search->path, DELETED_SUFFIX, NULL);
    const char *name;
    for (unsigned count = 0; descriptors && !search->found && count < MAX_DESCRIPTORS &&
                             (name = g_dir_read_name(descriptors));
         count++) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        struct stat status;
        if (g_strcmp0(path, wanted) == 0 && stat(link, &status) == 0 &&
            status.st_ino == search->deleted_inode)
            try_link(search, link);
    }
}

static void try_place(struct search *search, enum place place)
{
    g_autofree char *mapped = mapping_link(search->start, search->end);
    const char *const names[PLACE_LIMIT] = {[PLACE_MAPPING] = mapped,
                                            [PLACE_ITS_ROOT] = "root",
                                            [PLACE_EXECUTABLE] = "exe",
                                            [PLACE_DESCRIPTOR] = "fd"};
    g_autofree char *path =
        names[place] ? g_strdup_printf("/proc/%d/%s", search->tid, names[place]) : g_strdup("/");
    if (place == PLACE_ITS_ROOT || place == PLACE_OUR_ROOT)
        try_root(search, path);
    else if (place == PLACE_DESCRIPTOR)
        try_descriptors(search, path);
    else
        try_link(search, path);
}

static void try_places(void *context)
{
    struct search *search = context;
    while (!search->found && search->next < PLACE_LIMIT)
        try_place(search, search->next++);
}

/* Goes on to the next place that has a file. A memfd cannot hang, and a JIT compiler may have
 * hundreds, so no helper process is started for one. */
static bool find_next(struct search *search)
{
    search->found = NULL;
    wait_reason_set_file(search->path);
    if (search->next < PLACE_LIMIT)
        helper_process_call(!g_str_has_prefix(search->path, "/memfd:"), try_places, search);
    return search->found;
}

bool module_reopen(struct module *module, pid_t tid, uint64_t start, uint64_t end)
{
    return find_next(&(struct search){tid, start, end, module->path, .known = module->file});
}

static struct module *open_vdso(struct memory memory, const struct code_entry *code)
{
    const struct maps_entry *entry = &code->maps;
    void *image = g_malloc(entry->end - entry->start);
    size_t bytes = memory_read(memory, entry->start, image, entry->end - entry->start);
    return try_file(MODULE_VDSO, elf_file_from_memory(image, bytes), memory, code);
}

static struct module *open_file(struct memory memory, const struct code_entry *code)
{
    g_autofree char *path = maps_entry_path(&code->maps);
    bool is_deleted = g_str_has_suffix(code->maps.path, DELETED_SUFFIX);
    struct search search = {
        memory.tid, code->file_start,    code->file_end,
        path,       code->module_offset, .deleted_inode = is_deleted ? code->maps.inode : 0};
    while (find_next(&search)) {
        struct module *module = try_file(MODULE_FILE, search.found, memory, code);
        if (module) {
            module->needs_helper = search.needs_helper;
            return module;
        }
    }
    return NULL;
}

static struct module *rebuild(struct memory memory, const struct code_entry *code)
{
    struct elf_file *file = loaded_image_read(memory, code->header_address, &code->maps);
    if (file)
        file->offset = code->module_offset;
    return try_file(MODULE_FILE, file, memory, code);
}

/* Without its binary a module still has its build ID, by which a report may name its frames. */
static struct module *open_for_dead(struct memory memory, const struct code_entry *code)
{
    struct elf_file *file = memory.dead->open_module(memory.dead->context, code->header_address);
    struct module *module = try_file(MODULE_FILE, file, memory, code) ?: rebuild(memory, code);
    if (module)
        return module;
    file = loaded_image_read_headers(memory, code->header_address, &code->maps);
    module = try_file(MODULE_FILE, file, memory, code);
    if (module)
        module->lacks_code = true;
    return module;
}

struct module *module_open(struct memory memory, const struct code_entry *code)
{
    if (g_str_equal(code->maps.path, "[vdso]"))
        return open_vdso(memory, code);
    if (memory.dead)
        return open_for_dead(memory, code);
    return (code->maps.path[0] == '/' ? open_file(memory, code) : NULL) ?: rebuild(memory, code);
}
