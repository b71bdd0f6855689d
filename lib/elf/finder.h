/* Finds the binaries and debug files of recorded modules, and never returns one from another build.
 * Each file is opened once, however many paths lead to it, and stays open until the end. */
#pragma once

#include "lib/elf/elf_file.h"
#include "lib/elf/file_search.h"
#include "lib/record/record.h"

enum {
    FINDER_MAX_FILES = 4096
};

struct finder;

/* Problems with files are added to warnings. Both arguments must outlive the result. */
struct finder *finder_create(const struct file_search *search, GPtrArray *warnings);
void finder_destroy(struct finder *finder);

/* The module's own file, or NULL. *differs says whether a different file was at its path. */
const struct elf_file *finder_module(struct finder *finder, const struct record_module *module,
                                     bool *differs);

/* The best of the files that have DWARF or full symbols for the module, which may be `own` itself.
 * Both `own` and the result may be NULL. */
const struct elf_file *finder_debug_file(struct finder *finder, const struct record_module *module,
                                         const struct elf_file *own);

/* Sets *supplement to the file that dwz made for debug_file, or to NULL if it needs none. */
bool finder_supplement(struct finder *finder, const struct elf_file *debug_file,
                       const struct elf_file **supplement, GError **error);

/* The path of a file that one of the functions above returned, with a final link resolved. */
const char *finder_path(const struct finder *finder, const struct elf_file *file);

/* Adds a warning about a file, unless it has been given already or there have been many. */
G_GNUC_PRINTF(2, 3) void finder_warn(struct finder *finder, const char *format, ...);
