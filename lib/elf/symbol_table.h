/* The functions that an ELF file's symbols name, indexed by address. */
#pragma once

#include "lib/elf/elf_file.h"

#define PLT_SUFFIX "@plt"

struct symbol {
    uint64_t address;
    uint64_t bytes;
    const char *name; /* mangled, without a version; lives as long as the table and its files */
};

struct symbol_table;

/* Indexes the full and the dynamic symbols of a module's file and of its debug file. Either may be
 * NULL; both must outlive the table. Of several names for one address, the public one is kept.
 * MiniDebugInfo and Go's function table stand in for full symbols, and PLT stubs are `name@plt`. */
struct symbol_table *symbol_table_create(const struct elf_file *file,
                                         const struct elf_file *debug_file);

/* Accepts NULL. */
void symbol_table_destroy(struct symbol_table *table);

/* The innermost function that covers address, or NULL. A nearby symbol is never offered instead.
 * One without a size ends where the next symbol or the next function of the unwind table starts. */
const struct symbol *symbol_table_find(const struct symbol_table *table, uint64_t address);
