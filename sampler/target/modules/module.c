#include "sampler/target/modules/module.h"

#include <unistd.h>

#include "lib/elf/bare_frame_table.h"
#include "lib/elf/search/debug_links.h"
#include "lib/elf/segments.h"
#include "lib/elf/symbols/function_ranges.h"
#include "lib/elf/symbols/symbol_loader.h"
#include "sampler/target/modules/target_path.h"
#include "sampler/target/watchdog/helper_process.h"
#include "sampler/target/watchdog/wait_reason.h"

enum {
    MAX_UNSAVED_ADDRESSES = 1 << 17
};

/* The first segment, unless the process can write to it. The ELF header is left out if the file was
 * rebuilt from memory, because it then differs from the one that is loaded. */
static struct memory_range constant_start(const struct elf_file *file)
{
    GElf_Phdr segment;
    if (!segments_find(file, PT_LOAD, &segment) || segment.p_flags & PF_W)
        return (struct memory_range){0};
    return segments_bytes_at(file, segment.p_vaddr + (file->image ? sizeof(Elf64_Ehdr) : 0));
}

static void take_fingerprint(struct module *module)
{
    struct memory_range bytes = segments_build_id(module->file);
    module->has_build_id = bytes.length > 0;
    if (!module->has_build_id)
        bytes = constant_start(module->file);
    bytes.length = MIN(bytes.length, MAX_FINGERPRINT_BYTES);
    bytes.bytes = g_memdup2(bytes.bytes, bytes.length);
    module->fingerprint = bytes;
}

struct module *module_create(enum module_kind kind, const char *path, struct elf_file *file)
{
    struct module *module = g_new(struct module, 1);
    *module = (struct module){.kind = MODULE_ANONYMOUS, .path = g_strdup(path)};
    const struct architecture *architecture = elf_architecture(file);
    if (!architecture) {
        elf_file_close(file);
        return module;
    }
    module->kind = kind;
    module->file = file;
    module->architecture = architecture;
    module->frame_table = bare_frame_table_open(file);
    module->eh_frame = dwarf_getcfi_elf((module->frame_table ?: file)->elf);
    take_fingerprint(module);
    return module;
}

void module_destroy(struct module *module)
{
    if (module->user_data)
        module->destroy_user_data(module->user_data);
    g_free(module->go_table);
    symbol_table_destroy(module->symbols);
    g_clear_pointer(&module->ranges, g_array_unref);
    g_clear_pointer(&module->unsaved, g_array_unref);
    dwarf_end(module->debug_frame_owner);
    elf_file_close(module->debug_file);
    dwarf_cfi_end(module->eh_frame);
    elf_file_close(module->frame_table);
    elf_file_close(module->file);
    g_free((void *)module->fingerprint.bytes);
    g_free(module->path);
    g_free(module);
}

static const struct elf_file *debug_file(struct module *module)
{
    if (!module->sought_debug_file)
        module->debug_file = elf_file_open_debug(module->file->build_id);
    module->sought_debug_file = true;
    return module->debug_file;
}

struct record_module module_identity(const struct module *module)
{
    const struct elf_file *file = module->file ?: &(struct elf_file){.build_id = ""};
    return (struct record_module){module->kind,     module->path,           file->build_id,
                                  file->file_bytes, file->modified_unix_ns, file->offset};
}

/* A debug file that was deployed with the module goes when that goes. */
static bool has_debug_file_beside(const struct module *module)
{
    const char *name = debug_link_of(module->file).name;
    g_autofree char *folder = g_path_get_dirname(module->path);
    g_autofree char *beside = g_build_filename(folder, name, NULL);
    g_autofree char *hidden = g_build_filename(folder, ".debug", name, NULL);
    return name && (g_file_test(beside, G_FILE_TEST_IS_REGULAR) ||
                    g_file_test(hidden, G_FILE_TEST_IS_REGULAR));
}

/* A reader that waits for a FUSE server could not be ended. */
void module_note_address(struct module *module, uint64_t address)
{
    if (!module->sought_lines && module->kind == MODULE_FILE && !module->needs_helper &&
        !module_file_has_changed(module) &&
        (elf_file_find_section(module->file, "debug_info", NULL) || is_go_file(module->file) ||
         has_debug_file_beside(module)))
        module->unsaved = g_array_new(false, false, sizeof address);
    module->sought_lines = true;
    if (module->unsaved && module->unsaved->len < MAX_UNSAVED_ADDRESSES)
        g_array_append_val(module->unsaved, address);
}

/* Opening debug info unpacks all of it, so it is opened only if it has this table. */
Dwarf_CFI *module_debug_frame(struct module *module)
{
    if (!module->sought_debug_frame) {
        module->sought_debug_frame = true;
        const struct elf_file *file = elf_file_find_section(module->file, "debug_frame", NULL)
                                          ? module->file
                                          : debug_file(module);
        if (elf_file_find_section(file, "debug_frame", NULL))
            module->debug_frame_owner = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        module->debug_frame_file = module->debug_frame_owner ? file : NULL;
    }
    return dwarf_getcfi(module->debug_frame_owner);
}

const struct go_table *module_go_table(struct module *module)
{
    struct go_table table;
    if (!module->sought_go_table && go_table_init(&table, module->file))
        module->go_table = g_memdup2(&table, sizeof table);
    module->sought_go_table = true;
    return module->go_table;
}

bool module_file_has_changed(const struct module *module)
{
    wait_reason_set_file(module->path);
    return elf_file_has_changed(module->file);
}

bool module_holds_file(const struct module *module)
{
    return module->file && module->file->guard && file_guard_holds_file(module->file->guard);
}

bool module_is_released(const struct module *module)
{
    return module->file && module->file->guard && file_guard_is_released(module->file->guard);
}

struct lookup {
    pid_t tid;
    const char *path;
    struct stat *status;
    bool is_found;
};

static void look_up(void *context)
{
    struct lookup *lookup = context;
    int found = lookup->tid ? target_path_find_for(lookup->tid, lookup->path, lookup->status) : -1;
    lookup->is_found = lookup->tid ? found >= 0 : stat(lookup->path, lookup->status) == 0;
    if (found >= 0)
        close(found);
}

bool module_stat_path(const struct module *module, pid_t tid, struct stat *status)
{
    struct lookup lookup = {tid, module->path, status, false};
    helper_process_call(module->needs_helper, look_up, &lookup);
    return lookup.is_found;
}

bool module_tables_have_changed(const struct module *module)
{
    return module_file_has_changed(module) || elf_file_has_changed(module->debug_file);
}

static struct symbol find_function(struct module *module, uint64_t address)
{
    if (!module->symbols)
        module->symbols = symbol_table_load(module->file, debug_file(module));
    const struct symbol *symbol = symbol_table_find(module->symbols, address);
    if (symbol)
        return *symbol;
    struct symbol indexed = function_ranges_in_index(module->file, address);
    if (indexed.bytes)
        return indexed;
    if (!module->ranges) {
        module_debug_frame(module);
        module->ranges =
            function_ranges_read(module->frame_table ?: module->file, module->debug_frame_file);
    }
    return function_ranges_find(module->ranges, address);
}

/* The first search reads all symbols, which takes long enough for the file to change meanwhile. */
struct symbol module_function(struct module *module, uint64_t address)
{
    const struct symbol unknown = {.name = ""};
    if (!module->file || module_tables_have_changed(module))
        return unknown;
    struct symbol function = find_function(module, address);
    return module_tables_have_changed(module) ? unknown : function;
}
