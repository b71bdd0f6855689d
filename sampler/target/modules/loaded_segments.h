/* The program headers of a module, read from the memory of a process. No file is opened. */
#pragma once

#include "lib/base/memory_range.h"
#include "sampler/target/memory.h"
#include <gelf.h>

enum {
    MAX_LOADED_SEGMENTS = 64
};

/* Headers are kept in their 64-bit form, whatever the file's class. */
struct loaded_segments {
    struct memory memory;
    bool wide;
    unsigned elf_machine;
    uint64_t bias;
    unsigned count;
    GElf_Phdr headers[MAX_LOADED_SEGMENTS];
};

/* Returns false if no ELF header is at that address. Headers past the limit are left out. */
bool loaded_segments_read(struct loaded_segments *segments, struct memory memory,
                          uint64_t header_address);

/* The first header of a type, or NULL. */
const GElf_Phdr *loaded_segments_find(const struct loaded_segments *segments, unsigned type);

struct note_kind {
    char name[4];
    uint32_t type;
};

/* These give the address and the length of a note's value in the process, but not its bytes. The
 * range is empty if there is no such note. */
struct memory_range loaded_segments_note(const struct loaded_segments *segments,
                                         struct note_kind kind);
struct memory_range loaded_segments_build_id(const struct loaded_segments *segments);
