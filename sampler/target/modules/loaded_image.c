#include "sampler/target/modules/loaded_image.h"

#include <gelf.h>
#include <string.h>

#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/procfs/process.h"

enum {
    MAX_SECTIONS = 32,
    MAX_DYNAMIC_ENTRIES = 512,
    MAX_IMAGE_BYTES = 1 << 30,
};

struct image {
    struct loaded_segments loaded;
    uint64_t bytes;
    unsigned section_count;
    GElf_Shdr sections[MAX_SECTIONS];
};

static bool measure(struct image *image)
{
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        if (segment->p_offset > MAX_IMAGE_BYTES || segment->p_filesz > MAX_IMAGE_BYTES)
            return false;
        if (segment->p_type == PT_LOAD)
            image->bytes = MAX(image->bytes, segment->p_offset + segment->p_filesz);
    }
    return image->bytes >= sizeof(Elf64_Ehdr);
}

/* Where the file holds what is loaded at an address of the process, or 0. */
static uint64_t file_offset(const struct image *image, uint64_t address)
{
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        uint64_t within = address - image->loaded.bias - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_filesz)
            return segment->p_offset + within;
    }
    return 0;
}

static bool maps_code(const struct image *image, const struct maps_entry *code)
{
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            image->loaded.bias + segment->p_vaddr - segment->p_offset ==
                code->start - code->file_offset)
            return true;
    }
    return false;
}

static void add_section(struct image *image, GElf_Shdr section)
{
    if (image->section_count < MAX_SECTIONS)
        image->sections[image->section_count++] = section;
}

static bool names_table(uint64_t tag)
{
    return tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH ||
           tag == DT_VERSYM || tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA ||
           tag == DT_REL || tag == DT_JMPREL;
}

/* Nothing gives the symbol table's size, but it ends where the next table begins. */
static void add_dynamic_symbols(struct image *image, const GElf_Phdr *dynamic)
{
    unsigned word_bytes = image->loaded.wide ? 8 : 4;
    uint64_t entries[MAX_DYNAMIC_ENTRIES][2], values[DT_NUM] = {0}, end = image->bytes;
    size_t count = MIN(dynamic->p_filesz / word_bytes / 2, MAX_DYNAMIC_ENTRIES);
    if (!process_read_words(image->loaded.tid, image->loaded.bias + dynamic->p_vaddr, word_bytes,
                            entries[0], 2 * count))
        return;
    for (size_t index = 0; index < count; index++) {
        uint64_t tag = entries[index][0], *value = &entries[index][1];
        /* glibc adds the bias to some of these in place. */
        if (names_table(tag))
            *value = file_offset(image, *value) ?: file_offset(image, *value + image->loaded.bias);
        if (tag < DT_NUM)
            values[tag] = *value;
    }
    for (size_t index = 0; index < count; index++)
        if (names_table(entries[index][0]) && entries[index][1] > values[DT_SYMTAB])
            end = MIN(end, entries[index][1]);
    if (!values[DT_SYMTAB] || !values[DT_STRTAB] || !values[DT_SYMENT])
        return;
    uint64_t bytes = end - values[DT_SYMTAB];
    add_section(image, (GElf_Shdr){.sh_type = SHT_STRTAB,
                                   .sh_offset = values[DT_STRTAB],
                                   .sh_size = values[DT_STRSZ]});
    add_section(image, (GElf_Shdr){.sh_type = SHT_DYNSYM,
                                   .sh_offset = values[DT_SYMTAB],
                                   .sh_size = bytes - bytes % values[DT_SYMENT],
                                   .sh_link = image->section_count - 1,
                                   .sh_entsize = values[DT_SYMENT]});
}

static void add_sections(struct image *image)
{
    add_section(image, (GElf_Shdr){.sh_type = SHT_NULL});
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        if (segment->p_type == PT_DYNAMIC)
            add_dynamic_symbols(image, segment);
        if (segment->p_type == PT_NOTE)
            add_section(image,
                        (GElf_Shdr){0, SHT_NOTE, SHF_ALLOC, segment->p_vaddr, segment->p_offset,
                                    segment->p_filesz, .sh_addralign = segment->p_align});
    }
}

static void write_sections(const struct image *image, void *bytes, uint64_t offset)
{
    void *table = (uint8_t *)bytes + offset;
    if (image->loaded.wide) {
        Elf64_Ehdr *header = bytes;
        header->e_shoff = offset;
        header->e_shnum = image->section_count;
        header->e_shstrndx = SHN_UNDEF;
        memcpy(table, image->sections, sizeof image->sections);
        return;
    }
    Elf32_Ehdr *header = bytes;
    header->e_shoff = offset;
    header->e_shnum = image->section_count;
    header->e_shstrndx = SHN_UNDEF;
    for (unsigned index = 0; index < image->section_count; index++) {
        const GElf_Shdr *wide = &image->sections[index];
        ((Elf32_Shdr *)table)[index] = (Elf32_Shdr){
            wide->sh_name, wide->sh_type, wide->sh_flags, wide->sh_addr,      wide->sh_offset,
            wide->sh_size, wide->sh_link, wide->sh_info,  wide->sh_addralign, wide->sh_entsize};
    }
}

static bool copy_segments(const struct image *image, uint8_t *bytes)
{
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        if (segment->p_type == PT_LOAD &&
            process_read_memory(image->loaded.tid, image->loaded.bias + segment->p_vaddr,
                                bytes + segment->p_offset, segment->p_filesz) != segment->p_filesz)
            return false;
    }
    return true;
}

struct elf_file *loaded_image_read(pid_t tid, uint64_t header_address,
                                   const struct maps_entry *code)
{
    struct image image = {0};
    if (!loaded_segments_read(&image.loaded, tid, header_address) || !measure(&image) ||
        !maps_code(&image, code))
        return NULL;
    uint64_t table_offset = image.bytes + -image.bytes % sizeof(uint64_t);
    g_autofree uint8_t *bytes = g_try_malloc0(table_offset + sizeof image.sections);
    if (!bytes || !copy_segments(&image, bytes))
        return NULL;
    add_sections(&image);
    write_sections(&image, bytes, table_offset);
    struct elf_file *file =
        elf_file_from_memory(g_steal_pointer(&bytes), table_offset + sizeof image.sections);
    if (file)
        file->inode = code->inode;
    return file;
}
