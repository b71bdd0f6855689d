#include "sampler/doctor/module_health.h"

#include <gelf.h>

#include "lib/elf/segments.h"
#include "sampler/unwind/module_rules.h"

enum {
    PROBES = 512,
    /* Without symbols, padding and the C library's start-up stubs look like code without a rule. */
    STUB_BYTES = 256,
    FULL_PERCENT = 90,
    FULL_PERCENT_UNNAMED = 75,
};

static struct memory_range code_of(const struct mapping *mapping)
{
    GElf_Shdr text;
    if (elf_file_find_section(mapping->module->file, ".text", &text))
        return (struct memory_range){.address = text.sh_addr, .length = text.sh_size};
    return segments_bytes_at(mapping->module->file, mapping->start - mapping->bias);
}

/* The stubs that the linker and the C runtime add to every program have none. */
static bool should_have_table(struct symbol function)
{
    static const char *const stubs[] = {"_init",
                                        "_fini",
                                        "deregister_tm_clones",
                                        "register_tm_clones",
                                        "__do_global_dtors_aux",
                                        "frame_dummy",
                                        NULL};
    return function.bytes > 0 && !g_strv_contains(stubs, function.name) &&
           !g_str_has_suffix(function.name, "@plt");
}

/* A program built without tables still has a small one, from the start-up code. So this asks for
 * the rule, as the unwinder would, at points spread over the code. */
static enum extent table_extent(const struct mapping *mapping, bool all_named)
{
    struct memory_range code = code_of(mapping);
    uint64_t step = MAX(code.length / PROBES, 1), covered_bytes = 0, bare_bytes = 0;
    for (uint64_t offset = 0; offset < code.length; offset += step) {
        uint64_t address = code.address + offset;
        if (module_rule(mapping->module, address).kind != RULE_NONE)
            covered_bytes += step;
        else if (!all_named || should_have_table(module_function(mapping->module, address)))
            bare_bytes += step;
    }
    if (covered_bytes == 0 && bare_bytes > 0)
        return EXTENT_NONE;
    bare_bytes -= all_named ? 0 : MIN(bare_bytes, STUB_BYTES);
    unsigned percent = all_named ? FULL_PERCENT : FULL_PERCENT_UNNAMED;
    return 100 * covered_bytes >= percent * (covered_bytes + bare_bytes) ? EXTENT_FULL
                                                                         : EXTENT_PARTIAL;
}

static bool exports_functions(const struct elf_file *file)
{
    GElf_Shdr header;
    if (!elf_file_find_section(file, ".dynsym", &header))
        return false;
    Elf_Data *data = elf_getdata_rawchunk(file->elf, header.sh_offset, header.sh_size, ELF_T_SYM);
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(data, index, &symbol); index++)
        if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
            return true;
    return false;
}

struct module_health module_health_assess(const struct mapping *mapping)
{
    const struct elf_file *file = mapping->module->file;
    struct module_health health = {g_strdup(mapping->module->path), .readable = file != NULL};
    if (!file)
        return health;
    struct elf_file *debug_file = elf_file_open_debug(file->build_id);
    if (elf_file_find_section(file, ".symtab", NULL) ||
        elf_file_find_section(debug_file, ".symtab", NULL))
        health.symbols = EXTENT_FULL;
    else if (exports_functions(file))
        health.symbols = EXTENT_PARTIAL;
    health.debug_info = elf_file_find_section(file, "debug_info", NULL) ||
                        elf_file_find_section(debug_file, "debug_info", NULL);
    health.unwind_tables = table_extent(mapping, health.symbols == EXTENT_FULL);
    elf_file_close(debug_file);
    return health;
}
