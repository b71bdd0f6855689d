#include "sampler/unwind/runtimes/go/globals.h"

#include "sampler/target/memory.h"

enum {
    MAX_SECTION_BYTES = 1 << 20
};

static void add_section(GHashTable *variables, const struct go_program *program, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(program->table.file, name).section;
    if (!section || !gelf_getshdr(section, &header))
        return;
    uint64_t word_bytes = program->layout.word_bytes, start = header.sh_addr + program->bias;
    size_t count = MIN(header.sh_size, MAX_SECTION_BYTES) / word_bytes;
    g_autofree uint64_t *words = g_new(uint64_t, count);
    if (!memory_read_words(program->memory, start, word_bytes, words, count))
        return;
    /* Most words are zeros, or point to constants and code, which lie below. */
    for (size_t index = 0; index < count; index++)
        if (words[index] && words[index] - program->bias > header.sh_addr)
            g_hash_table_insert(variables, (void *)words[index],
                                (void *)(start + index * word_bytes));
}

/* Go keeps the variables that have no pointers in other sections. */
void go_globals_update(GHashTable *variables, const struct go_program *program)
{
    if (!memory_read_u64(program->memory, program->layout.goroutines))
        return;
    g_hash_table_remove_all(variables);
    add_section(variables, program, ".data");
    add_section(variables, program, ".bss");
}
