/* A thread at one moment: its registers and a copy of its stack. */
#pragma once

#include "lib/arch/architecture.h"

enum {
    /* The stack in use, and those that signals or calls have switched away from. */
    SNAPSHOT_MAX_RANGES = 16
};

/* Whether the thread is returning from clone, and as which of the two threads. */
enum clone_side {
    CLONE_NEITHER,
    CLONE_PARENT_SIDE,
    CLONE_CHILD_SIDE,
};

/* A stack that the thread has switched away from, as a runtime has noted it outside all stacks. */
struct left_stack {
    uint64_t owner; /* the runtime's structure for it, or 0 if there is no such stack */
    uint64_t top;
    uint64_t sp; /* or 0 */
};

struct snapshot {
    const struct architecture *architecture;
    struct registers registers;
    /* The bits of a return address in which pointer authentication keeps its signature. They must
     * be cleared before the address is used. 0 if the processor signs none. */
    uint64_t signature_mask;
    unsigned vector_granules; /* the words in one of SVE's vectors, or 0 if that is not known */
    struct memory_range ranges[SNAPSHOT_MAX_RANGES]; /* the empty ones come last */
    uint64_t initial_sp;                             /* of the main thread, as exec left it */
    enum clone_side clone_side;
    bool knows_all_code; /* no mapping can be newer than those that the unwinder is given */
    /* The stack that the thread started on, as far down as it is known. The top is 0 if it is not.
     */
    uint64_t own_bottom, own_top;
    struct left_stack left_stack;
};

static inline unsigned snapshot_count_ranges(const struct snapshot *snapshot)
{
    unsigned count = 0;
    while (count < SNAPSHOT_MAX_RANGES && snapshot->ranges[count].length)
        count++;
    return count;
}

/* Reads a little-endian number of up to eight bytes. Returns false if the copy lacks it. */
static inline bool snapshot_read(const struct snapshot *snapshot, uint64_t address, size_t bytes,
                                 uint64_t *value)
{
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++) {
        uint64_t number = 0;
        if (G_LIKELY(memory_range_read(&snapshot->ranges[index], address, &number, bytes))) {
            *value = number;
            return true;
        }
        if (snapshot->ranges[index].length == 0)
            break;
    }
    return false;
}

static inline bool snapshot_read_word(const struct snapshot *snapshot, uint64_t address,
                                      uint64_t *value)
{
    /* Constant sizes let the compiler turn each copy into one load. */
    return G_LIKELY(snapshot->architecture->word_bytes == 8)
               ? snapshot_read(snapshot, address, 8, value)
               : snapshot_read(snapshot, address, 4, value);
}

/* The same for a word that may be a return address, which loses its signature. */
static inline bool snapshot_read_return_address(const struct snapshot *snapshot, uint64_t address,
                                                uint64_t *value)
{
    if (!snapshot_read_word(snapshot, address, value))
        return false;
    *value &= ~snapshot->signature_mask;
    return true;
}
