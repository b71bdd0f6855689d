/* Rebuilds an ELF file from what a process has loaded of it, for when the file is out of reach. */
#pragma once

#include <sys/types.h>

#include "lib/elf/elf_file.h"
#include "sampler/target/procfs/text.h"

/* The file whose header is at header_address, if code maps its code. It has the call-frame tables,
 * the notes and the dynamic symbols. NULL on failure. */
struct elf_file *loaded_image_read(pid_t tid, uint64_t header_address,
                                   const struct maps_entry *code);
