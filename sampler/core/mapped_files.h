/* The files that a dead process had mapped, and the binaries on this machine that are the same. A
 * core has only the first page of each ELF file, so the code and the tables must come from those.
 */
#pragma once

#include "lib/elf/elf_file.h"
#include "sampler/core/notes.h"

enum binary_status {
    BINARY_NOT_SOUGHT, /* it is no ELF file, or none of its code was mapped */
    BINARY_MATCHES,
    BINARY_UNCHECKED, /* the core lacks the first page, and all else agrees */
    BINARY_MISSING,
    BINARY_DIFFERS, /* the file at its path is from another build */
    BINARY_NEWER,   /* it has no build ID to go by, and that file has changed since the dump */
};

/* One file, as it was loaded once. */
struct mapped_file {
    char *path; /* without DELETED_SUFFIX */
    bool is_deleted;
    unsigned number; /* from 1 */
    unsigned first_mapping, last_mapping;
    uint64_t header_address;
    char *build_id; /* empty if it has none, and NULL if the core lacks the first page */
    GArray *code;   /* a GElf_Phdr for each executable segment, with the process's addresses */
    enum binary_status status;
    char *found_path; /* these two are NULL unless it matches or is unchecked */
    struct elf_file *binary;
};

struct mapped_files {
    const struct core_file *core;
    const GArray *mappings;
    struct mapped_file **owners; /* by mapping; NULL for a file whose start is not mapped */
    GPtrArray *files;
};

/* Both must outlive the result. */
void mapped_files_init(struct mapped_files *files, const struct core_file *core,
                       const struct core_notes *notes);

/* Accepts one that is all zero. */
void mapped_files_deinit(struct mapped_files *files);

/* The index of the first mapping that ends above the address, or else their count. */
unsigned mapped_files_next(const struct mapped_files *files, uint64_t address);

/* The file that is mapped at an address, or NULL. */
struct mapped_file *mapped_files_at(const struct mapped_files *files, uint64_t address);

/* By the core's own word, or else by the headers of its file. */
bool mapped_files_is_executable(const struct mapped_files *files, unsigned index);

/* Takes over the binary. */
void mapped_file_set_binary(struct mapped_file *file, struct elf_file *binary, const char *path);
