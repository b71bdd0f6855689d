#include "sampler/target/modules/segments.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <string.h>

/* Steps through the segments of one type. *index starts at 0. */
static bool next_segment(const struct elf_file *file, unsigned type, int *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(file->elf, (*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

struct memory_range segments_around(const struct elf_file *file, uint64_t address)
{
    size_t file_bytes;
    const uint8_t *image = (const uint8_t *)elf_rawfile(file->elf, &file_bytes);
    GElf_Phdr segment;
    for (int index = 0; image && next_segment(file, PT_LOAD, &index, &segment);) {
        uint64_t offset = address - segment.p_vaddr;
        if (offset < segment.p_filesz && segment.p_offset <= file_bytes &&
            segment.p_filesz <= file_bytes - segment.p_offset)
            return (struct memory_range){segment.p_vaddr, image + segment.p_offset,
                                         segment.p_filesz};
    }
    return (struct memory_range){0};
}

struct memory_range segments_bytes_at(const struct elf_file *file, uint64_t address)
{
    struct memory_range all = segments_around(file, address);
    uint64_t offset = address - all.address;
    return all.length ? (struct memory_range){address, all.bytes + offset, all.length - offset}
                      : all;
}

struct memory_range segments_first(const struct elf_file *file, size_t skipped)
{
    GElf_Phdr segment;
    bool constant = next_segment(file, PT_LOAD, &(int){0}, &segment) && !(segment.p_flags & PF_W);
    return constant ? segments_bytes_at(file, segment.p_vaddr + skipped) : (struct memory_range){0};
}

bool segments_have_frame_index(const struct elf_file *file)
{
    return next_segment(file, PT_GNU_EH_FRAME, &(int){0}, &(GElf_Phdr){0});
}

bool segments_mapping_address(const struct elf_file *file, uint64_t file_offset, uint64_t bytes,
                              uint64_t *address)
{
    /* lld lets segments share a page of the file, so the offset alone does not tell them apart. */
    GElf_Phdr segment;
    for (int index = 0; next_segment(file, PT_LOAD, &index, &segment);) {
        *address = segment.p_vaddr - segment.p_offset + file_offset;
        if ((segment.p_flags & PF_X) && segment.p_offset < file_offset + bytes &&
            file_offset < segment.p_offset + segment.p_filesz)
            return true;
    }
    return false;
}

struct memory_range segments_build_id(const struct elf_file *file)
{
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(file->elf, &id);
    GElf_Phdr segment;
    for (int index = 0; length > 0 && next_segment(file, PT_NOTE, &index, &segment);) {
        struct memory_range notes = segments_bytes_at(file, segment.p_vaddr);
        const uint8_t *found =
            notes.length ? memmem(notes.bytes, MIN(notes.length, segment.p_filesz), id, length)
                         : NULL;
        if (found)
            return (struct memory_range){notes.address + (found - notes.bytes), found, length};
    }
    return (struct memory_range){0};
}

/* .eh_frame_hdr and the start of an .eh_frame entry, in the one encoding that linkers write. */
struct index_header {
    uint8_t version, frame_encoding, count_encoding, entry_encoding;
    int32_t frame_offset;
    uint32_t count;
};

struct index_entry {
    int32_t function_offset; /* both from the header */
    int32_t description_offset;
};

struct description {
    uint32_t length, common_entry;
    int32_t function_offset; /* from this field */
    uint32_t function_bytes;
};

static bool read_at(struct memory_range range, size_t offset, void *value, size_t bytes)
{
    if (offset > range.length || bytes > range.length - offset)
        return false;
    memcpy(value, range.bytes + offset, bytes);
    return true;
}

/* The last entry that starts at or before address. */
static bool search_index(struct memory_range index, uint64_t address, struct index_entry *found)
{
    struct index_header header;
    if (!read_at(index, 0, &header, sizeof header) || header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    size_t low = 0, high = header.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct index_entry entry;
        if (!read_at(index, sizeof header + middle * sizeof entry, &entry, sizeof entry))
            return false;
        if (index.address + entry.function_offset <= address) {
            *found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

struct memory_range segments_function_at(const struct elf_file *file, uint64_t address)
{
    const struct memory_range unknown = {0};
    GElf_Phdr segment;
    struct index_entry entry;
    if (!next_segment(file, PT_GNU_EH_FRAME, &(int){0}, &segment) ||
        !search_index(segments_bytes_at(file, segment.p_vaddr), address, &entry))
        return unknown;
    uint64_t start = segment.p_vaddr + entry.function_offset;
    uint64_t at = segment.p_vaddr + entry.description_offset;
    struct description description;
    if (!read_at(segments_bytes_at(file, at), 0, &description, sizeof description) ||
        at + offsetof(struct description, function_offset) + description.function_offset != start ||
        address - start >= description.function_bytes)
        return unknown;
    struct memory_range code = segments_bytes_at(file, start);
    code.length = MIN(code.length, description.function_bytes);
    return code;
}
