/* Reads the symbols of code from an ELF file, with what is needed to choose among aliases. */
#pragma once

#include "lib/elf/symbol_table.h"

struct elf_symbol {
    struct symbol symbol; /* of 0 bytes where the assembler was not told a size */
    uint64_t section_end;
    uint32_t outer; /* for the symbol table's own use */
    bool exported;  /* among the dynamic symbols */
    bool obsolete;  /* of a version that new programs cannot link to */
    bool indirect;  /* an IFUNC, at the address of its resolver */
    bool local;
    bool weak;
    bool untyped;
};

/* Adds the full and the dynamic symbols to an array of struct elf_symbol. Names lie in the file or,
 * if they came with a version, in `names`. Returns whether it has full symbols. */
bool add_elf_symbols(GArray *symbols, const struct elf_file *file, GStringChunk *names);

/* Below 0 if left is the name that a programmer would have written: `read`, not `__read`. */
int compare_aliases(const struct elf_symbol *left, const struct elf_symbol *right);
