#include "sampler/target/modules/loaded_image.h"

#include <gelf.h>
#include <string.h>

#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/procfs/process.h"

enum {
    MAX_IMAGE_BYTES = 1 << 30
};

struct image {
    struct loaded_segments loaded;
    uint64_t bytes;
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

static bool is_loaded(const struct image *image, uint64_t process_address)
{
    for (unsigned index = 0; index < image->loaded.count; index++) {
        const GElf_Phdr *segment = &image->loaded.headers[index];
        if (segment->p_type == PT_LOAD &&
            process_address - image->loaded.bias - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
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

/* glibc's loader adds the bias to some entries of the dynamic segment, in place. This takes it off
 * those that lead to the symbols. */
static void restore_dynamic_segment(const struct image *image, uint8_t *bytes)
{
    const GElf_Phdr *dynamic = loaded_segments_find(&image->loaded, PT_DYNAMIC);
    if (!dynamic)
        return;
    size_t word_bytes = image->loaded.wide ? 8 : 4;
    uint64_t end = MIN(dynamic->p_offset + dynamic->p_filesz, image->bytes);
    for (uint64_t at = dynamic->p_offset; at + 2 * word_bytes <= end; at += 2 * word_bytes) {
        uint64_t tag = 0, value = 0;
        memcpy(&tag, bytes + at, word_bytes);
        memcpy(&value, bytes + at + word_bytes, word_bytes);
        if ((tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH) &&
            is_loaded(image, value))
            memcpy(bytes + at + word_bytes, &(uint64_t){value - image->loaded.bias}, word_bytes);
    }
}

/* The section headers are not loaded. */
static void remove_sections(const struct image *image, void *bytes)
{
    Elf64_Ehdr *wide = bytes;
    Elf32_Ehdr *narrow = bytes;
    if (image->loaded.wide)
        wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
    else
        narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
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
    g_autofree uint8_t *bytes = g_try_malloc0(image.bytes);
    if (!bytes || !copy_segments(&image, bytes))
        return NULL;
    restore_dynamic_segment(&image, bytes);
    remove_sections(&image, bytes);
    struct elf_file *file = elf_file_from_memory(g_steal_pointer(&bytes), image.bytes);
    if (file)
        file->inode = code->inode;
    return file;
}
