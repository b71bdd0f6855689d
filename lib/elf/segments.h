/* An ELF file as its program headers lay it out in memory. Addresses are the file's own. A range
 * points into the file, and is empty if the file has no such bytes. */
#pragma once

#include "lib/arch/architecture.h"
#include "lib/elf/elf_file.h"

/* Returns NULL if the file is NULL, or is for an architecture that is not supported. */
const struct architecture *elf_architecture(const struct elf_file *file);

/* Finds the first program header of a type. */
bool segments_find(const struct elf_file *file, unsigned type, GElf_Phdr *segment);

/* The whole segment that holds address. */
struct memory_range segments_around(const struct elf_file *file, uint64_t address);

/* The bytes from address to the end of their segment. */
struct memory_range segments_bytes_at(const struct elf_file *file, uint64_t address);

/* The loaded bytes that hold the build ID. */
struct memory_range segments_build_id(const struct elf_file *file);

/* Finds the bias of an executable mapping of the file: an address in the process less the file's
 * own. Returns false, and leaves *bias alone, if the mapping holds no executable segment. */
bool segments_find_bias(const struct elf_file *file, uint64_t start, uint64_t end,
                        uint64_t file_offset, uint64_t *bias);

/* Steps through the biases that it may have, one for each such segment. *index starts at 0. */
bool segments_next_bias(const struct elf_file *file, uint64_t start, uint64_t end,
                        uint64_t file_offset, int *index, uint64_t *bias);
