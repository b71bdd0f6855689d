/* The program headers of a module, read from the memory of a process. No file is opened. */
#pragma once

#include <gelf.h>
#include <sys/types.h>

#include "lib/arch/architecture.h"

enum {
    MAX_LOADED_SEGMENTS = 64
};

/* Headers are kept in their 64-bit form, whatever the file's class. */
struct loaded_segments {
    pid_t tid;
    bool wide;
    uint64_t bias;
    unsigned count;
    GElf_Phdr headers[MAX_LOADED_SEGMENTS];
};

/* False if no ELF header is at that address. Headers past the limit are left out. */
bool loaded_segments_read(struct loaded_segments *segments, pid_t tid, uint64_t header_address);

/* Where the process holds the module's build ID, without the bytes. Empty if it has none. */
struct memory_range loaded_segments_build_id(const struct loaded_segments *segments);

/* Whether it has the note that Go's linker writes unless it is told not to. */
bool loaded_segments_are_go(const struct loaded_segments *segments);
