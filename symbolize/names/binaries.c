#include "symbolize/names/binaries.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "symbol_table.h"

struct binary {
    const struct elf_file *file;
    const struct elf_file *debug_file;
    struct text_pool *texts;
    struct symbol_table *symbols; /* made on first use */
    struct debug_info *debug_info;
};

/* The keys of the tables are in the pool. A file that could not be opened is there as NULL. */
struct binaries {
    struct text_pool *texts;
    struct demangler *demangler;
    GHashTable *files;       /* by device and inode */
    GHashTable *debug_files; /* by build ID */
    GHashTable *binaries;    /* by build ID, or else by the address of the file */
    unsigned open_files;
};

static void destroy_binary(void *pointer)
{
    struct binary *binary = pointer;
    symbol_table_destroy(binary->symbols);
    debug_info_destroy(binary->debug_info);
    g_free(binary);
}

static void close_file(void *file)
{
    elf_file_close(file);
}

struct binaries *binaries_create(struct text_pool *texts, struct demangler *demangler)
{
    struct binaries binaries = {
        .texts = texts,
        .demangler = demangler,
        .files = g_hash_table_new_full(NULL, NULL, NULL, close_file),
        .debug_files = g_hash_table_new_full(NULL, NULL, NULL, close_file),
        .binaries = g_hash_table_new_full(NULL, NULL, NULL, destroy_binary),
    };
    return g_memdup2(&binaries, sizeof binaries);
}

void binaries_destroy(struct binaries *binaries)
{
    g_hash_table_unref(binaries->binaries);
    g_hash_table_unref(binaries->debug_files);
    g_hash_table_unref(binaries->files);
    g_free(binaries);
}

bool binaries_are_full(const struct binaries *binaries)
{
    return binaries->open_files >= BINARIES_MAX_FILES;
}

static const struct elf_file *open_once(struct binaries *binaries, GHashTable *table,
                                        const char *key, struct elf_file *(*open)(const char *),
                                        const char *argument)
{
    void *file = NULL;
    if (g_hash_table_lookup_extended(table, key, NULL, &file) || binaries_are_full(binaries))
        return file;
    file = open(argument);
    binaries->open_files += file != NULL;
    g_hash_table_insert(table, (void *)key, file);
    return file;
}

/* The size rules out the files of procfs, some of which act when they are read. */
static const struct elf_file *open_path(struct binaries *binaries, const char *path)
{
    struct stat status;
    if (path[0] != '/' || stat(path, &status) != 0 || status.st_size < (off_t)sizeof(Elf32_Ehdr))
        return NULL;
    const char *key =
        text_pool_take(binaries->texts, g_strdup_printf("%jx:%jx", (uintmax_t)status.st_dev,
                                                        (uintmax_t)status.st_ino));
    return open_once(binaries, binaries->files, key, elf_file_open, path);
}

static bool is_same(const struct elf_file *file, const struct record_module *module)
{
    return g_str_equal(file->build_id, module->build_id) &&
           (*module->build_id || (file->file_bytes == module->file_bytes &&
                                  file->modified_unix_ns == module->modified_unix_ns));
}

static struct debug_info *read_debug_info(struct binaries *binaries, const struct elf_file *file)
{
    return file ? debug_info_create(file->elf, binaries->texts, binaries->demangler) : NULL;
}

struct binary *binaries_find(struct binaries *binaries, const struct record_module *module,
                             bool *differs)
{
    const char *build_id = text_pool_add(binaries->texts, module->build_id);
    const struct elf_file *file =
        module->kind == MODULE_FILE ? open_path(binaries, module->path) : NULL;
    *differs = file && !is_same(file, module);
    if (*differs)
        file = NULL;
    const void *key = *build_id ? (const void *)build_id : file;
    struct binary *binary = g_hash_table_lookup(binaries->binaries, key);
    if (binary)
        return binary;
    const struct elf_file *debug_file =
        open_once(binaries, binaries->debug_files, build_id, elf_file_open_debug, build_id);
    if (!file && !debug_file)
        return NULL;

    binary = g_new(struct binary, 1);
    *binary = (struct binary){
        .file = file,
        .debug_file = debug_file,
        .texts = binaries->texts,
        .debug_info = read_debug_info(binaries, debug_file) ?: read_debug_info(binaries, file),
    };
    g_hash_table_insert(binaries->binaries, (void *)key, binary);
    return binary;
}

const char *binary_symbol(struct binary *binary, uint64_t address)
{
    if (!binary->symbols)
        binary->symbols = symbol_table_create(binary->file, binary->debug_file);
    const struct symbol *symbol = symbol_table_find(binary->symbols, address);
    return symbol ? text_pool_add(binary->texts, symbol->name) : NULL;
}

struct debug_info *binary_debug_info(const struct binary *binary)
{
    return binary->debug_info;
}
