#include "lib/arch/architectures.h"

#include <elf.h>

#include "lib/arch/aarch64/aarch64.h"
#include "lib/arch/x86/x86.h"

const struct architecture *const architectures[] = {
    &architecture_x86_64,
    &architecture_i386,
    &architecture_aarch64,
    NULL,
};

const struct architecture *architecture_for_elf(unsigned elf_machine, unsigned elf_class)
{
    unsigned word_bytes = elf_class == ELFCLASS64 ? 8 : 4;
    const struct architecture *const *row = architectures;
    while (*row && ((*row)->elf_machine != elf_machine || (*row)->word_bytes != word_bytes))
        row++;
    return *row;
}

const struct architecture *architecture_for_register_set(size_t bytes)
{
    const struct architecture *const *row = architectures;
    while (*row && (*row)->register_set_bytes != bytes)
        row++;
    return *row;
}

const char *architecture_unsupported_name(unsigned elf_machine, unsigned elf_class)
{
#ifdef __aarch64__
    return elf_machine == EM_ARM && elf_class == ELFCLASS32 ? "32-bit ARM" : NULL;
#else
    return elf_machine == EM_X86_64 && elf_class == ELFCLASS32 ? "x32" : NULL;
#endif
}
