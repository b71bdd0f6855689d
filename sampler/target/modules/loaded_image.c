#include "sampler/target/modules/loaded_image.h"

#include <string.h>

#include "sampler/target/memory.h"
#include "sampler/target/modules/loaded_segments.h"

enum {
    MAX_IMAGE_BYTES = 1 << 30,
    FIRST_PAGE_BYTES = 4096,
};

/* The size of the file as far as it is loaded. 0 if that is implausible, or if `code` is not a
 * mapping of its code. */
static uint64_t measure(const struct loaded_segments *loaded, const struct maps_entry *code)
{
    uint64_t bytes = 0;
    bool maps_code = false;
    for (unsigned index = 0; index < loaded->count; index++) {
        const GElf_Phdr *segment = &loaded->headers[index];
        if (segment->p_offset > MAX_IMAGE_BYTES || segment->p_filesz > MAX_IMAGE_BYTES)
            return 0;
        if (segment->p_type != PT_LOAD)
            continue;
        bytes = MAX(bytes, segment->p_offset + segment->p_filesz);
        maps_code |=
            (segment->p_flags & PF_X) &&
            loaded->bias + segment->p_vaddr - segment->p_offset == code->start - code->file_offset;
    }
    return maps_code && bytes >= sizeof(Elf64_Ehdr) ? bytes : 0;
}

static bool is_loaded(const struct loaded_segments *loaded, uint64_t process_address)
{
    for (unsigned index = 0; index < loaded->count; index++) {
        const GElf_Phdr *segment = &loaded->headers[index];
        if (segment->p_type == PT_LOAD &&
            process_address - loaded->bias - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

/* glibc's loader adds the bias to some entries of the dynamic segment, in place. This takes it off
 * those that lead to the symbols. */
static void restore_dynamic_segment(const struct loaded_segments *loaded, uint8_t *bytes,
                                    uint64_t length)
{
    const GElf_Phdr *dynamic = loaded_segments_find(loaded, PT_DYNAMIC);
    if (!dynamic)
        return;
    size_t word_bytes = loaded->wide ? 8 : 4;
    uint64_t end = MIN(dynamic->p_offset + dynamic->p_filesz, length);
    for (uint64_t at = dynamic->p_offset; at + 2 * word_bytes <= end; at += 2 * word_bytes) {
        uint64_t tag = 0, value = 0;
        memcpy(&tag, bytes + at, word_bytes);
        memcpy(&value, bytes + at + word_bytes, word_bytes);
        if ((tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH) &&
            is_loaded(loaded, value))
            memcpy(bytes + at + word_bytes, &(uint64_t){value - loaded->bias}, word_bytes);
    }
}

/* The section headers are not loaded. */
static void remove_sections(const struct loaded_segments *loaded, void *bytes)
{
    Elf64_Ehdr *wide = bytes;
    Elf32_Ehdr *narrow = bytes;
    if (loaded->wide)
        wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
    else
        narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
}

static bool copy_segments(const struct loaded_segments *loaded, uint8_t *bytes)
{
    for (unsigned index = 0; index < loaded->count; index++) {
        const GElf_Phdr *segment = &loaded->headers[index];
        if (segment->p_type == PT_LOAD &&
            memory_read(loaded->memory, loaded->bias + segment->p_vaddr, bytes + segment->p_offset,
                        segment->p_filesz) != segment->p_filesz)
            return false;
    }
    return true;
}

struct elf_file *loaded_image_read(struct memory memory, uint64_t header_address,
                                   const struct maps_entry *code)
{
    struct loaded_segments loaded;
    uint64_t length =
        loaded_segments_read(&loaded, memory, header_address) ? measure(&loaded, code) : 0;
    g_autofree uint8_t *bytes = length ? g_try_malloc0(length) : NULL;
    if (!bytes || !copy_segments(&loaded, bytes))
        return NULL;
    restore_dynamic_segment(&loaded, bytes, length);
    remove_sections(&loaded, bytes);
    struct elf_file *file = elf_file_from_memory(g_steal_pointer(&bytes), length);
    if (file)
        file->inode = code->inode;
    return file;
}

struct elf_file *loaded_image_read_headers(struct memory memory, uint64_t header_address,
                                           const struct maps_entry *code)
{
    struct loaded_segments loaded;
    if (!loaded_segments_read(&loaded, memory, header_address) || !measure(&loaded, code))
        return NULL;
    uint8_t *bytes = g_malloc(FIRST_PAGE_BYTES);
    size_t length = memory_read(memory, header_address, bytes, FIRST_PAGE_BYTES);
    remove_sections(&loaded, bytes);
    return elf_file_from_memory(bytes, length);
}
