#include "lib/record/packing.h"

#include <glib.h>
#include <string.h>

static const struct packing packings[] = {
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

const struct packing *packing_of(const uint8_t *bytes, size_t length)
{
    for (const struct packing *packing = packings; packing < packings + G_N_ELEMENTS(packings);
         packing++)
        if (length >= packing->magic_offset + strlen(packing->magic) &&
            memcmp(bytes + packing->magic_offset, packing->magic, strlen(packing->magic)) == 0)
            return packing;
    return NULL;
}
