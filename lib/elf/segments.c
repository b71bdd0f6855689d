#include "lib/elf/segments.h"

#include <elfutils/libdwelf.h>

#include "lib/arch/architectures.h"

const struct architecture *elf_architecture(const struct elf_file *file)
{
    GElf_Ehdr header;
    if (!file || !gelf_getehdr(file->elf, &header))
        return NULL;
    return architecture_for_elf(header.e_machine, header.e_ident[EI_CLASS]);
}

/* Steps through the segments of one type. *index starts at 0. */
static bool next_segment(const struct elf_file *file, unsigned type, int *index, GElf_Phdr *segment)
{
    while (gelf_getphdr(file->elf, (*index)++, segment))
        if (segment->p_type == type)
            return true;
    return false;
}

bool segments_find(const struct elf_file *file, unsigned type, GElf_Phdr *segment)
{
    return next_segment(file, type, &(int){0}, segment);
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
    return memory_range_from(segments_around(file, address), address);
}

bool segments_next_bias(const struct elf_file *file, uint64_t start, uint64_t end,
                        uint64_t file_offset, int *index, uint64_t *bias)
{
    /* lld lets segments share a page of the file, so the offset alone does not tell them apart. */
    GElf_Phdr segment;
    while (next_segment(file, PT_LOAD, index, &segment)) {
        if ((segment.p_flags & PF_X) && segment.p_offset < file_offset + (end - start) &&
            file_offset < segment.p_offset + segment.p_filesz) {
            *bias = start - (segment.p_vaddr - segment.p_offset + file_offset);
            return true;
        }
    }
    return false;
}

bool segments_find_bias(const struct elf_file *file, uint64_t start, uint64_t end,
                        uint64_t file_offset, uint64_t *bias)
{
    return segments_next_bias(file, start, end, file_offset, &(int){0}, bias);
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
