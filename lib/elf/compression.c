#include "lib/elf/compression.h"

#include <lzma.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, from glibc 2.37 on */
    /* A section may decompress to the larger of this size and MAX_RATIO times its own. */
    MAX_DECOMPRESSED_BYTES = 256 << 20,
    MAX_RATIO = 1024,
    FIRST_GUESS_RATIO = 8,
};

static bool decompress_zstd(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
                            uint64_t bytes)
{
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL);
    size_t prefix = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!data || !raw || data->d_size < prefix ||
        bytes > MAX(MAX_DECOMPRESSED_BYTES, MAX_RATIO * data->d_size))
        return false;
    g_autofree void *buffer = g_try_malloc(MAX(bytes, 1));
    if (!buffer || ZSTD_decompress(buffer, bytes, (char *)data->d_buf + prefix,
                                   data->d_size - prefix) != bytes)
        return false;
    header->sh_flags &= ~SHF_COMPRESSED;
    header->sh_size = bytes;
    if (!gelf_update_shdr(section, header))
        return false;
    /* Older versions of libdw read a section's data, and newer ones its raw data. */
    data->d_buf = raw->d_buf = buffer;
    data->d_size = raw->d_size = bytes;
    data->d_type = raw->d_type = ELF_T_BYTE;
    g_ptr_array_add(file->decompressed, g_steal_pointer(&buffer));
    return true;
}

static bool decompress(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
    GElf_Chdr compression;
    if (!gelf_getchdr(section, &compression))
        return false;
    return compression.ch_type == COMPRESSION_ZSTD
               ? decompress_zstd(file, section, header, compression.ch_size)
               : elf_compress(section, 0, 0) >= 0;
}

bool decompress_debug_sections(const struct elf_file *file, GError **error)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const char *name = elf_file_section_name(file, section);
        errno = 0;
        if (g_str_has_prefix(name, ".debug_") && gelf_getshdr(section, &header) &&
            (header.sh_flags & SHF_COMPRESSED) && header.sh_type != SHT_NOBITS &&
            !decompress(file, section, &header)) {
            failure_set(error, errno == ENOMEM ? ENOMEM : 0,
                        "its compressed section %s cannot be unpacked", name);
            return false;
        }
    }
    return true;
}

struct elf_file *open_mini_debug_file(const struct elf_file *file)
{
    struct elf_section compressed = elf_file_section(file, ".gnu_debugdata");
    lzma_ret result = LZMA_BUF_ERROR;
    for (size_t room = FIRST_GUESS_RATIO * compressed.length;
         result == LZMA_BUF_ERROR && room > 0 && room <= MAX_DECOMPRESSED_BYTES; room *= 2) {
        g_autofree uint8_t *image = g_malloc(room);
        uint64_t memory_bytes = MAX_DECOMPRESSED_BYTES;
        size_t read = 0, written = 0;
        result = lzma_stream_buffer_decode(&memory_bytes, 0, NULL, compressed.bytes, &read,
                                           compressed.length, image, &written, room);
        if (result == LZMA_OK)
            return elf_file_from_memory(g_steal_pointer(&image), written);
    }
    return NULL;
}
