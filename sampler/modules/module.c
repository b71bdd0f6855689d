#include "sampler/modules/module.h"

#include <gelf.h>

#include "sampler/modules/segments.h"
#include "sampler/unwind/rule_builder.h"

struct module_tables {
    const struct architecture *architecture;
    Dwarf_CFI *eh_frame;
    GHashTable *rules;  /* address to struct rule */
    GHashTable *frames; /* address to struct function_frame */

    bool sought_debug_file;
    struct elf_file *debug_file;
    bool sought_debug_frame;
    Dwarf *debug_frame_owner;
    struct symbol_table *symbols;
};

static const struct architecture *architecture_of(const struct elf_file *file)
{
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header))
        return NULL;
    return architecture_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
}

static void destroy_rule(void *rule)
{
    rule_deinit(rule);
    g_free(rule);
}

struct module *module_create(enum module_kind kind, const char *path, struct elf_file *file)
{
    struct module *module = g_new(struct module, 1);
    *module = (struct module){.kind = MODULE_ANONYMOUS, .path = g_strdup(path)};
    const struct architecture *architecture = architecture_of(file);
    if (!architecture) {
        elf_file_close(file);
        return module;
    }
    module->kind = kind;
    module->file = file;
    module->fingerprint = segments_build_id(file);
    module->fingerprint.bytes = g_memdup2(module->fingerprint.bytes, module->fingerprint.length);
    module->tables = g_new(struct module_tables, 1);
    *module->tables = (struct module_tables){
        .architecture = architecture,
        .eh_frame = dwarf_getcfi_elf(file->elf),
        .rules = g_hash_table_new_full(NULL, NULL, NULL, destroy_rule),
        .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return module;
}

static void tables_destroy(struct module_tables *tables)
{
    symbol_table_destroy(tables->symbols);
    g_hash_table_unref(tables->rules);
    g_hash_table_unref(tables->frames);
    dwarf_cfi_end(tables->eh_frame);
    dwarf_end(tables->debug_frame_owner);
    elf_file_close(tables->debug_file);
    g_free(tables);
}

void module_destroy(struct module *module)
{
    g_clear_pointer(&module->tables, tables_destroy);
    elf_file_close(module->file);
    g_free((void *)module->fingerprint.bytes);
    g_free(module->path);
    g_free(module);
}

static const struct elf_file *debug_file(struct module *module)
{
    struct module_tables *tables = module->tables;
    if (!tables->sought_debug_file)
        tables->debug_file = elf_file_open_debug(module->file->build_id);
    tables->sought_debug_file = true;
    return tables->debug_file;
}

static bool has_debug_frame(const struct elf_file *file)
{
    size_t names;
    if (!file || elf_getshdrstrndx(file->elf, &names) != 0)
        return false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(file->elf, names, header.sh_name) : NULL;
        if (name && g_str_has_suffix(name, "debug_frame"))
            return true;
    }
    return false;
}

/* Opening debug info unpacks all of it, so that is done only where it holds a table. */
static Dwarf_CFI *debug_frame(struct module *module)
{
    struct module_tables *tables = module->tables;
    if (!tables->sought_debug_frame) {
        tables->sought_debug_frame = true;
        const struct elf_file *file =
            has_debug_frame(module->file) ? module->file : debug_file(module);
        if (has_debug_frame(file))
            tables->debug_frame_owner = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    }
    return dwarf_getcfi(tables->debug_frame_owner);
}

struct rule module_rule(struct module *module, uint64_t address)
{
    struct module_tables *tables = module->tables;
    if (!tables)
        return (struct rule){.kind = RULE_NONE};
    const struct rule *known = g_hash_table_lookup(tables->rules, (void *)address);
    if (known)
        return *known;
    struct rule rule = rule_build(tables->eh_frame, address, tables->architecture);
    if (rule.kind == RULE_NONE)
        rule = rule_build(debug_frame(module), address, tables->architecture);
    g_hash_table_insert(tables->rules, (void *)address, g_memdup2(&rule, sizeof rule));
    return rule;
}

struct symbol module_function(struct module *module, uint64_t address)
{
    struct module_tables *tables = module->tables;
    if (!tables)
        return (struct symbol){.name = ""};
    if (!tables->symbols)
        tables->symbols = symbol_table_create(module->file, debug_file(module));
    const struct symbol *symbol = symbol_table_find(tables->symbols, address);
    if (symbol)
        return *symbol;
    struct memory_range code = segments_function_at(module->file, address);
    return (struct symbol){code.address, code.length, ""};
}

struct function_frame module_frame(struct module *module, uint64_t address)
{
    struct module_tables *tables = module->tables;
    if (!tables)
        return (struct function_frame){0};
    const struct function_frame *known = g_hash_table_lookup(tables->frames, (void *)address);
    if (known)
        return *known;
    struct symbol function = module_function(module, address);
    struct memory_range code = segments_bytes_at(module->file, function.address);
    code.length = MIN(code.length, function.bytes);
    struct function_frame frame = {function.address,
                                   tables->architecture->frame_shape(code, address)};
    g_hash_table_insert(tables->frames, (void *)address, g_memdup2(&frame, sizeof frame));
    return frame;
}
