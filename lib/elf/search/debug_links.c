#include "lib/elf/search/debug_links.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

/* .debug_sup has a version, a flag, a path, the length of an identity, and the identity. */
enum {
    SUP_FLAG_OFFSET = 2,
    SUP_PATH_OFFSET = 3,
};

struct debug_link debug_link_of(const struct elf_file *file)
{
    GElf_Word checksum = 0;
    const char *name = file ? dwelf_elf_gnu_debuglink(file->elf, &checksum) : NULL;
    return (struct debug_link){name, checksum};
}

uint32_t debug_link_checksum(const struct elf_file *file)
{
    size_t length = 0;
    const char *bytes = elf_rawfile(file->elf, &length);
    return crc32_z(0, (const Bytef *)bytes, length);
}

/* A path at offset, and after its end and a gap, an identity up to the end of the section. */
static const char *read_link(struct elf_section link, size_t offset, size_t gap, char **identity)
{
    const uint8_t *path_end =
        link.length > offset ? memchr(link.bytes + offset, 0, link.length - offset) : NULL;
    size_t start = path_end ? path_end - link.bytes + 1 + gap : link.length;
    if (start >= link.length)
        return NULL;
    *identity = build_id_text(link.bytes + start, link.length - start);
    return (const char *)link.bytes + offset;
}

static const char *read_sup(const struct elf_file *file, bool supplementary, char **identity)
{
    struct elf_section sup = elf_file_section(file, ".debug_sup");
    return sup.length > SUP_PATH_OFFSET && sup.bytes[SUP_FLAG_OFFSET] == supplementary
               ? read_link(sup, SUP_PATH_OFFSET, 1, identity)
               : NULL;
}

const char *supplement_link_of(const struct elf_file *file, char **identity)
{
    return read_link(elf_file_section(file, ".gnu_debugaltlink"), 0, 0, identity)
               ?: read_sup(file, false, identity);
}

bool is_supplement(const struct elf_file *file, const char *identity)
{
    g_autofree char *own = NULL;
    return g_str_equal(read_sup(file, true, &own) ? own : file->build_id, identity);
}
