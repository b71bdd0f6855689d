/* ELF files on disk, as both the sampler and the symbolizer open them. */
#pragma once

#include <libelf.h>
#include <stdint.h>

struct elf_file {
    Elf *elf;
    char *build_id; /* lower-case hexadecimal, empty if it has none */
    uint64_t file_bytes;
    uint64_t modified_unix_ns;
    uint64_t inode;
    void *image; /* what elf_file_from_memory was given */
};

/* NULL unless path is a regular file in ELF format. Never blocks on a FIFO or opens a device, and
 * keeps no descriptor open. */
struct elf_file *elf_file_open(const char *path);

/* Takes over image, which came from g_malloc, also when it returns NULL. */
struct elf_file *elf_file_from_memory(void *image, size_t bytes);

/* The installed debug file that has this build ID, or NULL. */
struct elf_file *elf_file_open_debug(const char *build_id);

/* Accepts NULL. */
void elf_file_close(struct elf_file *file);
