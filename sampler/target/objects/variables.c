#include "sampler/target/objects/variables.h"

#include "lib/elf/symbols/elf_symbols.h"
#include "sampler/target/watchdog/wait_reason.h"

static bool is_writable(const struct elf_file *file, uint64_t address)
{
    GElf_Phdr segment;
    for (int index = 0; gelf_getphdr(file->elf, index, &segment); index++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W &&
            address - segment.p_vaddr < segment.p_memsz)
            return true;
    return false;
}

/* The address space has only the mappings of code, and every linker puts a module's variables after
 * its code. */
const struct mapping *variables_find_mapping(const struct address_space *space, uint64_t address)
{
    const struct mapping *code = NULL;
    for (unsigned index = 0; index < space->mappings->len; index++) {
        const struct mapping *mapping = &g_array_index(space->mappings, struct mapping, index);
        if (mapping->start <= address && mapping->module->file)
            code = mapping;
    }
    return code && is_writable(code->module->file, address - code->load_bias) ? code : NULL;
}

char *variables_name(const struct mapping *code, uint64_t address, uint64_t *offset)
{
    const struct elf_file *file = code->module->file;
    wait_reason_set_file(code->module->path);
    address -= code->load_bias;
    *offset = address;
    char *name = g_strdup(variable_search(file, address, offset));
    if (name)
        return name;
    struct elf_file *debug_file = elf_file_open_debug(file->build_id);
    name = g_strdup(variable_search(debug_file, address, offset));
    elf_file_close(debug_file);
    return name;
}
