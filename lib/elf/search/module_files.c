#include "lib/elf/search/module_files.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/elf/search/debug_links.h"
#include "lib/elf/search/downloads.h"
#include "lib/elf/search/search_paths.h"

enum {
    MAX_WARNINGS = 10
};

struct module_files {
    const struct file_search *search;
    GPtrArray *warnings;
    GHashTable *given_warnings;
    GHashTable *files; /* by device, inode and offset; NULL for one that could not be opened */
    GHashTable *paths; /* by file */
    struct downloads *downloads; /* made on first use */
    bool downloads_failed;
};

/* How much a file knows about a module's code. */
enum debug_level {
    LEVEL_NONE,
    LEVEL_SYMBOLS,
    LEVEL_DWARF,
};

/* The search for the best debug file of one module. */
struct debug_search {
    const struct record_module *module;
    const struct elf_file *own;
    struct debug_link link;
    const struct elf_file *best;
};

struct module_files *module_files_create(const struct file_search *search, GPtrArray *warnings)
{
    struct module_files modules = {
        .search = search,
        .warnings = warnings,
        .given_warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .files =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)elf_file_close),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return g_memdup2(&modules, sizeof modules);
}

static bool is_full(const struct module_files *modules)
{
    return g_hash_table_size(modules->paths) >= MODULE_FILES_MAX;
}

void module_files_destroy(struct module_files *modules)
{
    if (is_full(modules))
        g_ptr_array_add(modules->warnings,
                        g_strdup_printf("read only the first %d binaries; the others go without "
                                        "lines or inlined calls",
                                        MODULE_FILES_MAX));
    downloads_destroy(modules->downloads);
    g_hash_table_unref(modules->given_warnings);
    g_hash_table_unref(modules->files);
    g_hash_table_unref(modules->paths);
    g_free(modules);
}

void module_files_warn(struct module_files *modules, const char *format, ...)
{
    unsigned count = g_hash_table_size(modules->given_warnings);
    if (count > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_add(modules->given_warnings, text))
        g_ptr_array_add(modules->warnings,
                        g_strdup(count < MAX_WARNINGS ? text : "more debug files cannot be used"));
}

const char *module_files_path(const struct module_files *modules, const struct elf_file *file)
{
    return g_hash_table_lookup(modules->paths, file);
}

void module_files_set_path(struct module_files *modules, const struct elf_file *file,
                           const char *path)
{
    g_hash_table_insert(modules->paths, (void *)file, g_strdup(path));
}

/* The check of the size excludes files in procfs, where a read can have side effects. */
static const struct elf_file *open_at(struct module_files *modules, const char *path,
                                      uint64_t offset)
{
    struct stat status;
    if (!path || modules->search->opens_nothing || stat(path, &status) != 0 ||
        status.st_size < (off_t)sizeof(Elf32_Ehdr))
        return NULL;
    g_autofree char *key = g_strdup_printf("%jx:%jx:%" PRIx64, (uintmax_t)status.st_dev,
                                           (uintmax_t)status.st_ino, offset);
    void *file = NULL;
    if (g_hash_table_lookup_extended(modules->files, key, NULL, &file) || is_full(modules))
        return file;
    errno = 0;
    file = elf_file_open_at(path, offset);
    if (!file && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
        module_files_warn(modules, "cannot read %s: %s", path, failure_cause(errno));
    g_hash_table_insert(modules->files, g_steal_pointer(&key), file);
    /* Resolving /proc/PID/root would lead out of the container, so only a last link is resolved. */
    if (file)
        g_hash_table_insert(
            modules->paths, file,
            (g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL)
                ?: g_strdup(path));
    return file;
}

static const struct elf_file *open_path(struct module_files *modules, const char *path)
{
    return open_at(modules, path, 0);
}

/* After a failure nothing more is downloaded, so that a dead server costs only one timeout. */
static const struct elf_file *download(struct module_files *modules, const char *build_id,
                                       const char *module_path)
{
    g_autofree char *name = debug_file_name(build_id);
    if (!modules->search->debuginfod_urls || modules->downloads_failed || !name)
        return NULL;
    g_autoptr(GError) error = NULL;
    if (!modules->downloads)
        modules->downloads = downloads_create(modules->search, &error);
    g_autofree char *path = modules->downloads
                                ? downloads_fetch(modules->downloads, DOWNLOAD_DEBUG_FILE, build_id,
                                                  module_path, &error)
                                : NULL;
    modules->downloads_failed = error != NULL;
    if (error)
        g_ptr_array_add(modules->warnings,
                        g_strdup_printf("%s; going on without it", error->message));
    return open_path(modules, path);
}

static bool matches(const struct elf_file *file, const struct record_module *module)
{
    return g_str_equal(file->build_id, module->build_id) &&
           (*module->build_id || (file->file_bytes == module->file_bytes &&
                                  file->modified_unix_ns == module->modified_unix_ns));
}

static const struct elf_file *first_match(struct module_files *modules, const GPtrArray *paths,
                                          const struct record_module *module, bool *saw_another)
{
    for (unsigned index = 0; index < paths->len; index++) {
        const struct elf_file *file = open_at(modules, paths->pdata[index], module->archive_offset);
        if (file && matches(file, module))
            return file;
        *saw_another |= file != NULL;
    }
    return NULL;
}

const struct elf_file *module_files_binary(struct module_files *modules,
                                           const struct record_module *module, bool *differs)
{
    *differs = false;
    if (module->kind != MODULE_FILE)
        return NULL;
    for (const char *const *path = modules->search->binaries; path && *path; path++) {
        const struct elf_file *named = open_at(modules, *path, module->archive_offset);
        if (named && matches(named, module))
            return named;
    }
    g_autoptr(GPtrArray) paths = search_paths_of_module(modules->search, module->path);
    const struct elf_file *file = first_match(modules, paths, module, differs);
    *differs &= !file;
    if (file)
        return file;
    g_autoptr(GPtrArray) copies =
        search_paths_of_binary(modules->search, module->path, module->build_id);
    return first_match(modules, copies, module, &(bool){false});
}

static enum debug_level debug_level_of(const struct elf_file *file)
{
    if (elf_file_find_section(file, "debug_info", NULL))
        return LEVEL_DWARF;
    return elf_file_find_section(file, ".symtab", NULL) ? LEVEL_SYMBOLS : LEVEL_NONE;
}

static bool is_for_module(const struct debug_search *search, const struct elf_file *file)
{
    return matches(file, search->module) || (!*search->module->build_id && search->link.name &&
                                             debug_link_checksum(file) == search->link.checksum);
}

/* If `warns` is set, a file from another build causes a warning. */
static void consider(struct module_files *modules, struct debug_search *search,
                     const struct elf_file *file, bool warns)
{
    if (!file || file == search->own)
        return;
    if (!is_for_module(search, file)) {
        if (warns)
            module_files_warn(modules, "%s is from another build than %s, and is not used",
                              module_files_path(modules, file), search->module->path);
    } else if (debug_level_of(file) > debug_level_of(search->best)) {
        search->best = file;
    }
}

/* Frees paths. */
static void consider_paths(struct module_files *modules, struct debug_search *search,
                           GPtrArray *paths, bool warns)
{
    for (unsigned index = 0; index < paths->len && debug_level_of(search->best) < LEVEL_DWARF;
         index++)
        consider(modules, search, open_path(modules, paths->pdata[index]), warns);
    g_ptr_array_unref(paths);
}

const struct elf_file *module_files_debug_file(struct module_files *modules,
                                               const struct record_module *module,
                                               const struct elf_file *own)
{
    struct debug_search search = {module, own, debug_link_of(own),
                                  debug_level_of(own) ? own : NULL};
    consider_paths(modules, &search,
                   search_paths_of_debug_file(modules->search, module->path, module->build_id,
                                              search.link.name),
                   true);
    if (module->kind == MODULE_FILE)
        consider_paths(modules, &search, search_paths_of_copy(modules->search, module->path),
                       false);
    if (debug_level_of(search.best) < LEVEL_DWARF)
        consider(modules, &search, download(modules, module->build_id, module->path), true);
    return search.best;
}

bool module_files_supplement(struct module_files *modules, const struct elf_file *debug_file,
                             const struct elf_file **supplement, GError **error)
{
    g_autofree char *identity = NULL;
    const char *link_path = supplement_link_of(debug_file, &identity);
    *supplement = NULL;
    if (!link_path)
        return true;
    g_autoptr(GPtrArray) paths = search_paths_of_supplement(
        modules->search, module_files_path(modules, debug_file), link_path, identity);
    for (unsigned index = 0; index <= paths->len; index++) {
        *supplement = index < paths->len ? open_path(modules, paths->pdata[index])
                                         : download(modules, identity, link_path);
        if (*supplement && is_supplement(*supplement, identity))
            return true;
    }
    return fail(error, "the rest of it, %s with build ID %s, is missing", link_path, identity);
}

/* libdw follows links to find the package, and would block on a FIFO. */
static char *package_owner(const char *path)
{
    g_autofree char *real = path ? realpath(path, NULL) : NULL;
    g_autofree char *package = real ? g_strconcat(real, ".dwp", NULL) : NULL;
    return package && g_file_test(package, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&real) : NULL;
}

char *module_files_package_owner(const struct module_files *modules, const struct elf_file *file,
                                 const struct elf_file *debug_file)
{
    return package_owner(module_files_path(modules, debug_file))
               ?: package_owner(module_files_path(modules, file));
}
