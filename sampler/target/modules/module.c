#include "sampler/target/modules/module.h"

#include <gelf.h>

#include "sampler/target/modules/conventions.h"
#include "sampler/target/modules/function_ranges.h"
#include "sampler/target/modules/segments.h"
#include "sampler/target/watchdog/wait_note.h"
#include "sampler/unwind/rule_builder.h"

struct module_tables {
    const struct architecture *architecture;
    Dwarf_CFI *eh_frame;
    GHashTable *rules;  /* address to struct rule */
    GHashTable *frames; /* address to struct function_frame */
    GHashTable *traces; /* twice the pc, plus one after a call, to struct traced_frame or NULL */

    bool sought_debug_file;
    struct elf_file *debug_file;
    bool sought_debug_frame;
    const struct elf_file *debug_frame_file;
    Dwarf *debug_frame_owner;
    struct function_ranges *ranges;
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

static bool is_go(const struct elf_file *file)
{
    return elf_file_find_section(file, ".go.buildinfo", NULL) ||
           elf_file_find_section(file, ".gopclntab", NULL);
}

static void take_fingerprint(struct module *module)
{
    struct memory_range bytes = segments_build_id(module->file);
    module->has_build_id = bytes.length > 0;
    /* A file that was rebuilt from memory has a header of its own. */
    if (!module->has_build_id)
        bytes = segments_first(module->file, module->file->image ? sizeof(Elf64_Ehdr) : 0);
    bytes.length = MIN(bytes.length, MAX_FINGERPRINT_BYTES);
    bytes.bytes = g_memdup2(bytes.bytes, bytes.length);
    module->fingerprint = bytes;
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
    module->is_go = is_go(file);
    take_fingerprint(module);
    module->tables = g_new(struct module_tables, 1);
    *module->tables = (struct module_tables){
        .architecture = architecture,
        .eh_frame = dwarf_getcfi_elf(file->elf),
        .rules = g_hash_table_new_full(NULL, NULL, NULL, destroy_rule),
        .frames = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .traces = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return module;
}

static void tables_destroy(struct module_tables *tables)
{
    symbol_table_destroy(tables->symbols);
    g_hash_table_unref(tables->rules);
    g_hash_table_unref(tables->frames);
    g_hash_table_unref(tables->traces);
    function_ranges_destroy(tables->ranges);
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

/* Opening debug info unpacks all of it, so that is done only where it holds a table. */
static Dwarf_CFI *debug_frame(struct module *module)
{
    struct module_tables *tables = module->tables;
    if (!tables->sought_debug_frame) {
        tables->sought_debug_frame = true;
        const struct elf_file *file = elf_file_find_section(module->file, "debug_frame", NULL)
                                          ? module->file
                                          : debug_file(module);
        if (elf_file_find_section(file, "debug_frame", NULL))
            tables->debug_frame_owner = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
        tables->debug_frame_file = tables->debug_frame_owner ? file : NULL;
    }
    return dwarf_getcfi(tables->debug_frame_owner);
}

bool module_file_has_changed(const struct module *module)
{
    wait_note_file(module->path);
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

static bool has_changed(const struct module *module)
{
    return module_file_has_changed(module) || elf_file_has_changed(module->tables->debug_file);
}

struct rule module_rule(struct module *module, uint64_t address)
{
    struct module_tables *tables = module->tables;
    if (!tables)
        return (struct rule){.kind = RULE_NONE};
    const struct rule *known = g_hash_table_lookup(tables->rules, (void *)address);
    if (known)
        return *known;
    if (has_changed(module))
        return (struct rule){.kind = RULE_NONE};
    struct rule rule = rule_build(tables->eh_frame, address, tables->architecture);
    bool from_debug_frame = rule.kind == RULE_NONE;
    if (from_debug_frame)
        rule = rule_build(debug_frame(module), address, tables->architecture);
    conventions_apply(module, tables->architecture, address, from_debug_frame, &rule);
    g_hash_table_insert(tables->rules, (void *)address, g_memdup2(&rule, sizeof rule));
    return rule;
}

static struct symbol find_function(struct module *module, uint64_t address)
{
    struct module_tables *tables = module->tables;
    if (!tables->symbols)
        tables->symbols = symbol_table_create(module->file, debug_file(module));
    const struct symbol *symbol = symbol_table_find(tables->symbols, address);
    if (symbol)
        return *symbol;
    struct memory_range code = segments_function_at(module->file, address);
    if (code.length)
        return (struct symbol){code.address, code.length, ""};
    if (!tables->ranges) {
        debug_frame(module);
        tables->ranges = function_ranges_create(module->file, tables->debug_frame_file);
    }
    return function_ranges_find(tables->ranges, address);
}

/* The file can change during the search too, which the first time reads all its symbols. */
struct symbol module_function(struct module *module, uint64_t address)
{
    const struct symbol unknown = {.name = ""};
    if (!module->tables || has_changed(module))
        return unknown;
    struct symbol function = find_function(module, address);
    return has_changed(module) ? unknown : function;
}

static struct traced_frame *trace(struct module *module, uint64_t pc, bool follows_call)
{
    const struct architecture *architecture = module->tables->architecture;
    struct symbol function = module_function(module, pc - follows_call);
    /* These are entered by a jump, with more than a return address on the stack. */
    bool is_part = strstr(function.name, ".cold") || g_str_has_suffix(function.name, PLT_SUFFIX);
    struct trace_query query = {
        .code = segments_around(module->file, pc - follows_call),
        .pc = pc,
        .follows_call = follows_call,
        .entry = function.bytes && *function.name && !is_part ? function.address : 0,
        .function_end = function.bytes ? function.address + function.bytes : 0,
    };
    struct traced_frame frame;
    return architecture->trace_frame(architecture, &query, &frame) ? g_memdup2(&frame, sizeof frame)
                                                                   : NULL;
}

bool module_trace(struct module *module, uint64_t pc, bool follows_call, struct traced_frame *frame)
{
    void *key = (void *)(2 * pc + follows_call), *known;
    if (!g_hash_table_lookup_extended(module->tables->traces, key, NULL, &known)) {
        known = trace(module, pc, follows_call);
        g_hash_table_insert(module->tables->traces, key, known);
    }
    if (known)
        *frame = *(const struct traced_frame *)known;
    return known;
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
