#include "lib/record/reader/archive.h"

#include <string.h>

static const struct archive_type {
    const char *description, *command;
    size_t magic_offset;
    const char *magic;
} types[] = {
    {"compressed with gzip", "gzip -d", 0, "\037\213"},
    {"compressed with xz", "xz -d", 0, "\3757zXZ"},
    {"compressed with zstd", "zstd -d", 0, "\050\265\057\375"},
    {"compressed with bzip2", "bzip2 -d", 0, "BZh"},
    {"compressed with lz4", "lz4 -d", 0, "\004\042\115\030"},
    {"compressed with lzip", "lzip -d", 0, "LZIP"},
    {"a compressed zip archive", "unzip", 0, "PK\003\004"},
    {"a compressed 7z archive", "7z x", 0, "7z\274\257\047\034"},
    {"a tar archive", "tar -xf", 257, "ustar"},
};

bool check_not_archive(const char *title, const uint8_t *bytes, size_t length, GError **error)
{
    for (const struct archive_type *type = types; type < types + G_N_ELEMENTS(types); type++)
        if (length >= type->magic_offset + strlen(type->magic) &&
            memcmp(bytes + type->magic_offset, type->magic, strlen(type->magic)) == 0)
            return fail(error,
                        "%s is not a stopframe recording, but is %s; if it holds one, unpack it "
                        "first with '%s'",
                        title, type->description, type->command);
    return true;
}
