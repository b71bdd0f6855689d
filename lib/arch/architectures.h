/* The list of supported architectures. */
#pragma once

#include "lib/arch/architecture.h"

/* It ends with NULL. */
extern const struct architecture *const architectures[];

/* These return NULL for an architecture that is not supported. */
const struct architecture *architecture_for_elf(unsigned elf_machine, unsigned elf_class);
const struct architecture *architecture_for_register_set(size_t bytes);

/* The name of an architecture that is not supported, although this machine's kernel may run its
 * programs. NULL for any other. */
const char *architecture_unsupported_name(unsigned elf_machine, unsigned elf_class);
