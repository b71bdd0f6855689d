/* The compressed parts of ELF files that libelf does not decompress. */
#pragma once

#include "lib/elf/elf_file.h"

/* Makes every compressed debug section readable through file->elf, for as long as the file is open.
 * libdw before 0.189 knows no zstd, and all versions silently skip what they cannot read. */
bool decompress_debug_sections(const struct elf_file *file, GError **error);

/* MiniDebugInfo: the file of symbols that Fedora and Android keep in .gnu_debugdata, or NULL. */
struct elf_file *open_mini_debug_file(const struct elf_file *file);
