#include "sampler/core/binary_search.h"

#include <unistd.h>

#include "lib/elf/search/downloads.h"
#include "lib/elf/search/module_files.h"
#include "lib/elf/search/search_paths.h"
#include "lib/elf/segments.h"

enum {
    FIRST_PAGE_BYTES = 4096,
};

struct search {
    struct mapped_files *files;
    const struct mapped_file *program;
    const struct file_search *places;
    GPtrArray *warnings;
    struct downloads *downloads; /* made on first use */
    bool downloads_failed;
};

/* A debug file has the build ID of its binary, but not the code. */
static bool has_code(const struct elf_file *binary)
{
    struct elf_section text = elf_file_section(binary, ".text");
    return !text.section || text.length > 0;
}

/* Of a first page that the process could write to, only the ELF header is sure to be unchanged. */
static bool has_same_first_page(const struct search *search, const struct mapped_file *file,
                                const struct elf_file *binary)
{
    uint8_t page[FIRST_PAGE_BYTES];
    size_t file_bytes;
    const char *bytes = elf_rawfile(binary->elf, &file_bytes);
    const struct core_file *core = search->files->core;
    bool is_writable = core_file_find_load(core, file->header_address)->p_flags & PF_W;
    size_t length = core_file_read(core, file->header_address, page,
                                   MIN(file_bytes, is_writable ? sizeof(Elf32_Ehdr) : sizeof page));
    return memcmp(page, bytes, length) == 0;
}

/* Whether the file is mapped at an address from the offset that a segment gives for it. */
static bool is_mapped_from(const struct mapped_files *files, const struct mapped_file *file,
                           uint64_t address, uint64_t offset)
{
    if (mapped_files_at(files, address) != file)
        return false;
    const struct file_mapping *mapping =
        &g_array_index(files->mappings, struct file_mapping, mapped_files_next(files, address));
    return address - mapping->start + mapping->file_offset == offset;
}

static bool has_same_layout(const struct search *search, const struct mapped_file *file,
                            const struct elf_file *binary)
{
    GElf_Phdr first, segment;
    if (!segments_find(binary, PT_LOAD, &first))
        return false;
    uint64_t bias = file->header_address - (first.p_vaddr - first.p_offset);
    for (int index = 0; gelf_getphdr(binary->elf, index, &segment); index++) {
        uint64_t start = bias + segment.p_vaddr, last = segment.p_filesz - 1;
        if (segment.p_type == PT_LOAD && segment.p_filesz &&
            !(is_mapped_from(search->files, file, start, segment.p_offset) &&
              is_mapped_from(search->files, file, start + last, segment.p_offset + last)))
            return false;
    }
    return true;
}

/* A package manager keeps the time of a file's last modification, but cannot set that of its last
 * change. A file that has been copied along with the core has a new one of each. */
static bool is_newer_than_core(const struct search *search, const struct mapped_file *file,
                               const char *path)
{
    struct stat status;
    if (file->is_deleted || stat(path, &status) != 0)
        return true;
    status.st_mtim = file->build_id ? status.st_mtim : status.st_ctim;
    return modification_unix_ns(&status) > core_input_unix_ns(search->files->core->input);
}

/* Go's linker has a build ID of its own, which it puts into the first page. */
static bool has_go_build_id(const struct mapped_file *file, const struct elf_file *binary)
{
    GElf_Shdr note;
    return file->build_id && elf_file_find_section(binary, ".note.go.buildid", &note) &&
           note.sh_size <= FIRST_PAGE_BYTES && note.sh_offset <= FIRST_PAGE_BYTES - note.sh_size;
}

/* The root of this machine may be given as a sysroot, too. */
static bool was_pointed_to(const struct search *search, const struct mapped_file *file,
                           const char *path)
{
    const struct file_search *places = search->places;
    return !g_str_equal(path, file->path) ||
           (places->binaries && g_strv_contains(places->binaries, path)) ||
           (places->sysroots && g_strv_contains(places->sysroots, "/"));
}

/* Without a build ID, two builds may differ only in pages that the core lacks. So such a file
 * counts only if the user has pointed to it, or if it is known to be older than the core. */
static enum binary_status judge(const struct search *search, const struct mapped_file *file,
                                const struct elf_file *binary, const char *path)
{
    if (elf_architecture(binary) != search->files->core->architecture)
        return BINARY_DIFFERS;
    if (!has_code(binary))
        return BINARY_MISSING;
    if (file->build_id && *file->build_id)
        return g_str_equal(binary->build_id, file->build_id) ? BINARY_MATCHES : BINARY_DIFFERS;
    if (!(file->build_id ? has_same_first_page : has_same_layout)(search, file, binary))
        return BINARY_DIFFERS;
    if (!was_pointed_to(search, file, path) && !has_go_build_id(file, binary) &&
        is_newer_than_core(search, file, path))
        return BINARY_NEWER;
    return file->build_id ? BINARY_MATCHES : BINARY_UNCHECKED;
}

/* The check of the size excludes files in procfs, where a read can have side effects. */
static enum binary_status try_path(const struct search *search, struct mapped_file *file,
                                   const char *path)
{
    struct stat found;
    struct elf_file *binary =
        path && stat(path, &found) == 0 && found.st_size > 0 ? elf_file_open(path) : NULL;
    enum binary_status status = binary ? judge(search, file, binary, path) : BINARY_MISSING;
    if (status == BINARY_MATCHES || status == BINARY_UNCHECKED) {
        file->status = status;
        mapped_file_set_binary(file, binary, path);
    } else {
        elf_file_close(binary);
    }
    return status;
}

/* Frees paths. If they are where the file should be, what is found there is worth telling. */
static void try_paths(const struct search *search, struct mapped_file *file, GPtrArray *paths,
                      bool are_its_own)
{
    for (unsigned index = 0; !file->binary && index < paths->len; index++) {
        enum binary_status status = try_path(search, file, paths->pdata[index]);
        if (are_its_own && status > BINARY_MISSING)
            file->status = status;
    }
    g_ptr_array_unref(paths);
}

/* After a failure nothing more is downloaded, so that a dead server costs only one timeout. */
static void try_download(struct search *search, struct mapped_file *file)
{
    if (!search->places->debuginfod_urls || search->downloads_failed)
        return;
    g_autoptr(GError) error = NULL;
    search->downloads = search->downloads ?: downloads_create(search->places, &error);
    g_autofree char *path = search->downloads ? downloads_fetch(search->downloads, DOWNLOAD_BINARY,
                                                                file->build_id, file->path, &error)
                                              : NULL;
    search->downloads_failed = error != NULL;
    if (error)
        g_ptr_array_add(search->warnings,
                        g_strdup_printf("%s; going on without it", error->message));
    try_path(search, file, path);
}

static void seek(struct search *search, struct mapped_file *file)
{
    file->status = BINARY_MISSING;
    try_paths(search, file, search_paths_of_module(search->places, file->path), true);
    if (file->binary || !file->build_id || !*file->build_id)
        return;
    try_paths(search, file, search_paths_of_binary(search->places, file->path, file->build_id),
              false);
    if (!file->binary)
        try_download(search, file);
}

/* Without its first page or its segments, nothing tells whether a file was code. */
static bool may_be_code(const struct mapped_files *files, unsigned index)
{
    const struct mapped_file *file = files->owners[index];
    uint64_t start = g_array_index(files->mappings, struct file_mapping, index).start;
    return file && (mapped_files_is_executable(files, index) ||
                    (!file->build_id && !core_file_find_load(files->core, start)));
}

static bool explain_mismatch(const struct search *search, const char *path, GError **error)
{
    const struct mapped_file *program = search->program;
    if (access(path, R_OK) != 0)
        return fail_errno(error, "cannot read %s", path);
    struct elf_file *binary = elf_file_open(path);
    if (!binary)
        failure_set(error, 0, "%s is not an ELF file", path);
    else if (!has_code(binary))
        failure_set(error, 0,
                    "%s has only debug info; --exe takes the program itself, and --debug-dir the "
                    "folder of its debug file",
                    path);
    else if (program && program->build_id && (*program->build_id || *binary->build_id))
        failure_set(error, 0,
                    "%s does not match the core: its build ID is %s, and that of the core's "
                    "program, %s, is %s",
                    path, *binary->build_id ? binary->build_id : "missing", program->path,
                    *program->build_id ? program->build_id : "missing");
    else
        failure_set(error, 0, "%s does not match the core's program or any of its libraries", path);
    elf_file_close(binary);
    return false;
}

/* A file whose first page is lost can be told only by its layout, which many small ones share. */
static bool try_named(const struct search *search, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    bool is_used = false;
    for (unsigned index = 0; index < MIN(search->files->files->len, MODULE_FILES_MAX); index++) {
        struct mapped_file *file = search->files->files->pdata[index];
        g_autofree char *own_name = g_path_get_basename(file->path);
        if (file->binary)
            is_used |= g_str_equal(file->found_path, path);
        else if (file->build_id || file == search->program || g_str_equal(name, own_name))
            is_used |= try_path(search, file, path) < BINARY_MISSING;
    }
    return is_used;
}

bool binary_search_run(struct mapped_files *files, const struct mapped_file *program,
                       const struct file_search *places, GPtrArray *warnings, GError **error)
{
    if (places->opens_nothing)
        return true;
    struct search search = {files, program, places, .warnings = warnings};
    for (const char *const *path = places->binaries; path && *path; path++)
        if (!try_named(&search, *path))
            return explain_mismatch(&search, *path, error);
    unsigned sought = 0;
    for (unsigned index = 0; index < files->mappings->len && sought < MODULE_FILES_MAX; index++)
        if (may_be_code(files, index) && files->owners[index]->status == BINARY_NOT_SOUGHT) {
            seek(&search, files->owners[index]);
            sought++;
        }
    downloads_destroy(search.downloads);
    return true;
}

char *binary_search_explain(const struct mapped_file *file, bool is_program)
{
    static const char *const problems[] = {
        [BINARY_MISSING] = "was not found",
        [BINARY_DIFFERS] = "is not the file that the process had mapped, and is not used",
        [BINARY_NEWER] = "has changed since the process mapped it, or may have, and is not used",
    };
    if (file->status == BINARY_UNCHECKED)
        return g_strdup_printf("the core lacks the build ID of %s, so only the layout of that file "
                               "could be checked",
                               file->path);
    if (file->status < BINARY_MISSING)
        return NULL;
    bool has_id = file->build_id && *file->build_id;
    return g_strdup_printf("%s %s, so stacks end there; give %s%s with %s%s", file->path,
                           problems[file->status], has_id ? "the build " : "the right file",
                           has_id ? file->build_id : "",
                           is_program ? "--exe FILE" : "--sysroot DIR or --exe FILE",
                           has_id ? ", or try --debuginfod" : "");
}
