#include "lib/elf/frame_index.h"

#include <dwarf.h>

uint32_t frame_index_count(struct memory_range index)
{
    struct {
        uint8_t version, frame_encoding, count_encoding, entry_encoding;
        int32_t frame_offset;
        uint32_t count;
    } header;
    bool is_usual = memory_range_read(&index, index.address, &header, sizeof header) &&
                    header.count_encoding == DW_EH_PE_udata4 &&
                    header.entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
    return is_usual ? header.count : 0;
}

static bool read_entry(struct memory_range index, uint32_t number, struct frame_index_entry *entry)
{
    int32_t offsets[2];
    uint64_t address = index.address + FRAME_INDEX_HEADER_BYTES + number * sizeof offsets;
    if (number >= frame_index_count(index) ||
        !memory_range_read(&index, address, offsets, sizeof offsets))
        return false;
    *entry = (struct frame_index_entry){index.address + offsets[0], index.address + offsets[1]};
    return true;
}

/* How many functions start before address. */
static uint32_t count_before(struct memory_range index, uint64_t address)
{
    uint32_t low = 0, high = frame_index_count(index);
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        struct frame_index_entry entry;
        if (read_entry(index, middle, &entry) && entry.function < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool frame_index_find(struct memory_range index, uint64_t address, struct frame_index_entry *entry)
{
    uint32_t count = count_before(index, address + 1);
    return count > 0 && read_entry(index, count - 1, entry);
}

uint64_t frame_index_next_start(struct memory_range index, uint64_t address)
{
    struct frame_index_entry entry;
    return read_entry(index, count_before(index, address), &entry) ? entry.function : UINT64_MAX;
}
