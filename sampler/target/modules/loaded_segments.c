#include "sampler/target/modules/loaded_segments.h"

#include <glib.h>
#include <string.h>

#include "sampler/target/memory.h"

enum {
    MAX_NOTES_BYTES = 4096
};

static bool read_table(struct loaded_segments *segments, uint64_t address)
{
    if (segments->wide)
        return memory_read_exactly(segments->memory, address, segments->headers,
                                   segments->count * sizeof *segments->headers);
    Elf32_Phdr table[MAX_LOADED_SEGMENTS];
    if (!memory_read_exactly(segments->memory, address, table, segments->count * sizeof *table))
        return false;
    for (unsigned index = 0; index < segments->count; index++) {
        Elf32_Phdr narrow = table[index];
        segments->headers[index] =
            (GElf_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                        narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
    }
    return true;
}

bool loaded_segments_read(struct loaded_segments *segments, struct memory memory,
                          uint64_t header_address)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!header_address || !memory_read_exactly(memory, header_address, &header, sizeof header) ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    bool wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
    unsigned count = wide ? header.wide.e_phnum : header.narrow.e_phnum;
    *segments = (struct loaded_segments){memory, wide, header.wide.e_machine,
                                         .count = MIN(count, MAX_LOADED_SEGMENTS)};
    if (!read_table(segments,
                    header_address + (wide ? header.wide.e_phoff : header.narrow.e_phoff)))
        segments->count = 0;
    const GElf_Phdr *first = loaded_segments_find(segments, PT_LOAD);
    if (first)
        segments->bias = header_address - (first->p_vaddr - first->p_offset);
    return true;
}

const GElf_Phdr *loaded_segments_find(const struct loaded_segments *segments, unsigned type)
{
    for (unsigned index = 0; index < segments->count; index++)
        if (segments->headers[index].p_type == type)
            return &segments->headers[index];
    return NULL;
}

/* A note's header is the same in both classes. Its name and its value are padded. */
static struct memory_range find_in_notes(struct memory_range notes, uint64_t alignment,
                                         struct note_kind kind)
{
    GElf_Nhdr note;
    for (uint64_t offset = 0; offset + sizeof note <= notes.length;) {
        memcpy(&note, notes.bytes + offset, sizeof note);
        uint64_t name = offset + sizeof note, value = name + note.n_namesz;
        value += -value % alignment;
        offset = value + note.n_descsz;
        if (offset <= notes.length && note.n_type == kind.type &&
            note.n_namesz == sizeof kind.name &&
            memcmp(notes.bytes + name, kind.name, sizeof kind.name) == 0)
            return (struct memory_range){.address = notes.address + value, .length = note.n_descsz};
        offset += -offset % alignment;
    }
    return (struct memory_range){0};
}

struct memory_range loaded_segments_note(const struct loaded_segments *segments,
                                         struct note_kind kind)
{
    struct memory_range found = {0};
    for (unsigned index = 0; !found.length && index < segments->count; index++) {
        const GElf_Phdr *segment = &segments->headers[index];
        if (segment->p_type != PT_NOTE)
            continue;
        uint8_t bytes[MAX_NOTES_BYTES];
        struct memory_range notes = {segments->bias + segment->p_vaddr, bytes, 0};
        notes.length = memory_read(segments->memory, notes.address, bytes,
                                   MIN(segment->p_filesz, sizeof bytes));
        found = find_in_notes(notes, segment->p_align == 8 ? 8 : 4, kind);
    }
    return found;
}

struct memory_range loaded_segments_build_id(const struct loaded_segments *segments)
{
    return loaded_segments_note(segments, (struct note_kind){ELF_NOTE_GNU, NT_GNU_BUILD_ID});
}
