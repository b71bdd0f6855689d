/* Questions about an ELF file as it is laid out in memory. Addresses are the file's own. */
#pragma once

#include <gelf.h>

#include "lib/arch/architecture.h"
#include "lib/elf/elf_file.h"

/* The file's bytes from address to the end of their segment. Empty if no segment holds them. */
struct memory_range segments_bytes_at(const struct elf_file *file, uint64_t address);

/* The address that a mapping of executable code starts at. False if it holds no such segment. */
bool segments_mapping_address(const struct elf_file *file, uint64_t file_offset, uint64_t bytes,
                              uint64_t *address);

/* The loaded bytes that hold the build ID. Empty if there are none. */
struct memory_range segments_build_id(const struct elf_file *file);

/* The code of the function around address, going by the unwind table's index. Empty if unknown. */
struct memory_range segments_function_at(const struct elf_file *file, uint64_t address);

bool segments_have_frame_index(const struct elf_file *file);

/* The bytes of the first segment, but for its first few. Empty if the process can write them. */
struct memory_range segments_first(const struct elf_file *file, size_t skipped);

/* All the bytes of the segment that holds address. */
struct memory_range segments_around(const struct elf_file *file, uint64_t address);
