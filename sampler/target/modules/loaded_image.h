/* Rebuilds an ELF file from what a process has loaded of it, for when the file is out of reach. */
#pragma once

#include "lib/elf/elf_file.h"
#include "sampler/target/memory.h"
#include "sampler/target/procfs/text.h"

/* Rebuilds the file whose header is at header_address. It has no sections, but its segments hold
 * the call-frame tables, the notes and the dynamic symbols. Returns NULL if it cannot be read, or
 * if `code` is not a mapping of its code. */
struct elf_file *loaded_image_read(struct memory memory, uint64_t header_address,
                                   const struct maps_entry *code);

/* The same with only its first page, which tells its build ID and its layout. */
struct elf_file *loaded_image_read_headers(struct memory memory, uint64_t header_address,
                                           const struct maps_entry *code);
