/* Finds dynamic symbols as the loader does, for a file that has no section headers. */
#pragma once

#include <gelf.h>

/* Both live as long as elf. */
struct symbol_data {
    Elf_Data *symbols; /* NULL if there are none */
    Elf_Data *names;
};

struct symbol_data find_dynamic_symbols(Elf *elf);
