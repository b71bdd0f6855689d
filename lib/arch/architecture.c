#include "lib/arch/architecture.h"

#include <elf.h>

static const struct architecture *const architectures[] = {
    &architecture_x86_64,
    &architecture_i386,
};

const struct architecture *architecture_for_elf(unsigned elf_machine, unsigned elf_class)
{
    for (size_t index = 0; index < G_N_ELEMENTS(architectures); index++)
        if (architectures[index]->elf_machine == elf_machine &&
            architectures[index]->word_bytes == (elf_class == ELFCLASS64 ? 8 : 4))
            return architectures[index];
    return NULL;
}

const struct architecture *architecture_for_register_set(size_t bytes)
{
    for (size_t index = 0; index < G_N_ELEMENTS(architectures); index++)
        if (architectures[index]->register_set_bytes == bytes)
            return architectures[index];
    return NULL;
}
