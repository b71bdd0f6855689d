/* The ELF structure of a core file: its architecture, where its notes are, and the memory that it
 * holds. libelf is of no use here, since it needs all of a file in memory or behind a descriptor.
 */
#pragma once

#include <gelf.h>

#include "lib/arch/architecture.h"
#include "sampler/core/input.h"

enum {
    CORE_MAX_MAPPINGS = 1 << 20
};

struct core_file {
    struct core_input *input;
    const struct architecture *architecture;
    GArray *loads;  /* GElf_Phdr, by address. None is empty, wraps round or overlaps another. */
    GArray *notes;  /* GElf_Phdr */
    uint64_t bytes; /* that its headers call for */
};

/* Errors do not name the file. Call core_file_deinit in any case. */
bool core_file_open(struct core_file *file, const char *path, GError **error);
void core_file_deinit(struct core_file *file);

/* The first loadable segment that ends above the address, or NULL. */
const GElf_Phdr *core_file_next_load(const struct core_file *file, uint64_t address);

/* The one that holds the address, or NULL. */
const GElf_Phdr *core_file_find_load(const struct core_file *file, uint64_t address);

/* Copies memory as far as one segment has it, and returns how many bytes that is. */
size_t core_file_read(const struct core_file *file, uint64_t address, void *buffer, size_t bytes);
