#include "lib/elf/finder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "lib/elf/debug_links.h"
#include "lib/elf/downloads.h"
#include "lib/elf/search_paths.h"

enum {
    MAX_WARNINGS = 10
};

struct finder {
    const struct file_search *search;
    GPtrArray *warnings;
    GHashTable *given_warnings;
    GHashTable *files;           /* by device and inode; NULL for one that could not be opened */
    GHashTable *paths;           /* by file */
    struct downloads *downloads; /* made on first use */
    bool downloads_failed;
};

/* What a file offers. */
enum worth {
    WORTH_NOTHING,
    WORTH_SYMBOLS,
    WORTH_DWARF,
};

struct quest {
    const struct record_module *module;
    const struct elf_file *own;
    struct debug_link link;
    const struct elf_file *best;
};

static void close_file(void *file)
{
    elf_file_close(file);
}

struct finder *finder_create(const struct file_search *search, GPtrArray *warnings)
{
    struct finder finder = {
        .search = search,
        .warnings = warnings,
        .given_warnings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, close_file),
        .paths = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return g_memdup2(&finder, sizeof finder);
}

static bool is_full(const struct finder *finder)
{
    return g_hash_table_size(finder->paths) >= FINDER_MAX_FILES;
}

void finder_destroy(struct finder *finder)
{
    if (is_full(finder))
        g_ptr_array_add(finder->warnings,
                        g_strdup_printf("read only the first %d binaries; the others go without "
                                        "lines or inlined calls",
                                        FINDER_MAX_FILES));
    downloads_destroy(finder->downloads);
    g_hash_table_unref(finder->given_warnings);
    g_hash_table_unref(finder->files);
    g_hash_table_unref(finder->paths);
    g_free(finder);
}

void finder_warn(struct finder *finder, const char *format, ...)
{
    unsigned count = g_hash_table_size(finder->given_warnings);
    if (count > MAX_WARNINGS)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (g_hash_table_add(finder->given_warnings, text))
        g_ptr_array_add(finder->warnings,
                        g_strdup(count < MAX_WARNINGS ? text : "more debug files cannot be used"));
}

const char *finder_path(const struct finder *finder, const struct elf_file *file)
{
    return g_hash_table_lookup(finder->paths, file);
}

/* The size rules out the files of procfs, some of which act when they are read. */
static const struct elf_file *open_path(struct finder *finder, const char *path)
{
    struct stat status;
    if (!path || finder->search->opens_nothing || stat(path, &status) != 0 ||
        status.st_size < (off_t)sizeof(Elf32_Ehdr))
        return NULL;
    g_autofree char *key =
        g_strdup_printf("%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    void *file = NULL;
    if (g_hash_table_lookup_extended(finder->files, key, NULL, &file) || is_full(finder))
        return file;
    errno = 0;
    file = elf_file_open(path);
    if (!file && (errno == ENOMEM || errno == EMFILE || errno == ENFILE))
        finder_warn(finder, "cannot read %s: %s", path, failure_cause(errno));
    g_hash_table_insert(finder->files, g_steal_pointer(&key), file);
    /* Resolving /proc/PID/root would lead out of the container, so only a last link is resolved. */
    if (file)
        g_hash_table_insert(
            finder->paths, file,
            (g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? realpath(path, NULL) : NULL)
                ?: g_strdup(path));
    return file;
}

/* After one failure no more is asked, so that a dead server costs one timeout. */
static const struct elf_file *download(struct finder *finder, const char *build_id,
                                       const char *subject)
{
    g_autofree char *name = debug_file_name(build_id);
    if (!finder->search->debuginfod_urls || finder->downloads_failed || !name)
        return NULL;
    g_autoptr(GError) error = NULL;
    if (!finder->downloads)
        finder->downloads = downloads_create(finder->search, &error);
    g_autofree char *path =
        finder->downloads ? downloads_fetch(finder->downloads, build_id, subject, &error) : NULL;
    finder->downloads_failed = error != NULL;
    if (error)
        g_ptr_array_add(finder->warnings,
                        g_strdup_printf("%s; going on without it", error->message));
    return open_path(finder, path);
}

static bool is_same(const struct elf_file *file, const struct record_module *module)
{
    return g_str_equal(file->build_id, module->build_id) &&
           (*module->build_id || (file->file_bytes == module->file_bytes &&
                                  file->modified_unix_ns == module->modified_unix_ns));
}

static const struct elf_file *first_same(struct finder *finder, const GPtrArray *places,
                                         const struct record_module *module, bool *saw_another)
{
    for (unsigned index = 0; index < places->len; index++) {
        const struct elf_file *file = open_path(finder, places->pdata[index]);
        if (file && is_same(file, module))
            return file;
        *saw_another |= file != NULL;
    }
    return NULL;
}

const struct elf_file *finder_module(struct finder *finder, const struct record_module *module,
                                     bool *differs)
{
    *differs = false;
    if (module->kind != MODULE_FILE)
        return NULL;
    g_autoptr(GPtrArray) places = module_places(finder->search, module->path);
    const struct elf_file *file = first_same(finder, places, module, differs);
    *differs &= !file;
    if (file)
        return file;
    g_autoptr(GPtrArray) copies = copy_places(finder->search, module->path);
    return first_same(finder, copies, module, &(bool){false});
}

static enum worth worth_of(const struct elf_file *file)
{
    if (elf_file_find_section(file, "debug_info", NULL))
        return WORTH_DWARF;
    return elf_file_find_section(file, ".symtab", NULL) ? WORTH_SYMBOLS : WORTH_NOTHING;
}

static bool belongs(const struct quest *quest, const struct elf_file *file)
{
    return is_same(file, quest->module) || (!*quest->module->build_id && quest->link.name &&
                                            debug_link_checksum(file) == quest->link.checksum);
}

static void consider(struct finder *finder, struct quest *quest, const struct elf_file *file,
                     bool expected)
{
    if (!file || file == quest->own)
        return;
    if (!belongs(quest, file)) {
        if (expected)
            finder_warn(finder, "%s is from another build than %s, and is not used",
                        finder_path(finder, file), quest->module->path);
    } else if (worth_of(file) > worth_of(quest->best)) {
        quest->best = file;
    }
}

/* Takes over places. */
static void look_in(struct finder *finder, struct quest *quest, GPtrArray *places, bool expected)
{
    for (unsigned index = 0; index < places->len && worth_of(quest->best) < WORTH_DWARF; index++)
        consider(finder, quest, open_path(finder, places->pdata[index]), expected);
    g_ptr_array_unref(places);
}

const struct elf_file *finder_debug_file(struct finder *finder, const struct record_module *module,
                                         const struct elf_file *own)
{
    struct quest quest = {module, own, debug_link_of(own), worth_of(own) ? own : NULL};
    look_in(finder, &quest,
            debug_file_places(finder->search, module->path, module->build_id, quest.link.name),
            true);
    if (module->kind == MODULE_FILE)
        look_in(finder, &quest, copy_places(finder->search, module->path), false);
    if (worth_of(quest.best) < WORTH_DWARF)
        consider(finder, &quest, download(finder, module->build_id, module->path), true);
    return quest.best;
}

bool finder_supplement(struct finder *finder, const struct elf_file *debug_file,
                       const struct elf_file **supplement, GError **error)
{
    g_autofree char *identity = NULL;
    const char *link_path = supplement_link_of(debug_file, &identity);
    *supplement = NULL;
    if (!link_path)
        return true;
    g_autoptr(GPtrArray) places =
        supplement_places(finder->search, finder_path(finder, debug_file), link_path, identity);
    for (unsigned index = 0; index <= places->len; index++) {
        *supplement = index < places->len ? open_path(finder, places->pdata[index])
                                          : download(finder, identity, link_path);
        if (*supplement && is_supplement(*supplement, identity))
            return true;
    }
    return fail(error, "the rest of it, %s with build ID %s, is missing", link_path, identity);
}
