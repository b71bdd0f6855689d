/* Reads .eh_frame_hdr, the index of a call-frame table by address. It knows only the one encoding
 * that linkers write; an index in another encoding counts as empty. No read leaves the range. */
#pragma once

#include "lib/base/memory_range.h"

enum {
    FRAME_INDEX_HEADER_BYTES = 12 /* the entries follow */
};

struct frame_index_entry {
    uint64_t function;    /* the address at which it starts */
    uint64_t description; /* the address of its entry (FDE) in .eh_frame */
};

/* The number of entries that the header announces. The range need hold only the header. */
uint32_t frame_index_count(struct memory_range index);

/* Finds the last function that starts at or before address. */
bool frame_index_find(struct memory_range index, uint64_t address, struct frame_index_entry *entry);

/* Where the first function at or after address starts, or UINT64_MAX if there is none. */
uint64_t frame_index_next_start(struct memory_range index, uint64_t address);
