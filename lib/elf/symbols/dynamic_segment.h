/* Finds dynamic symbols as the loader does, for a file that has no section headers. */
#pragma once

#include <gelf.h>

/* Both live as long as elf. */
struct dynamic_symbols {
    Elf_Data *symbols; /* NULL if there are none */
    Elf_Data *names;
};

struct dynamic_symbols find_dynamic_symbols(Elf *elf);
