/* How one file refers to another that holds debug info for it. Texts live as long as the file. */
#pragma once

#include "lib/elf/elf_file.h"

struct debug_link {
    const char *name; /* NULL if there is no link */
    uint32_t checksum;
};

/* Accepts NULL. */
struct debug_link debug_link_of(const struct elf_file *file);

/* The CRC that a link to this file has. */
uint32_t debug_link_checksum(const struct elf_file *file);

/* dwz moves what several debug files share to a supplement. Returns its path, or NULL if there is
 * none, and sets *identity to a text in hexadecimal, to be freed with g_free. */
const char *supplement_link_of(const struct elf_file *file, char **identity);

bool is_supplement(const struct elf_file *file, const char *identity);
