/* Finds and checks the files behind recorded modules. Each is opened once, under however many paths
 * it is asked for, and stays open as long as the finder. A file of another build is never given. */
#pragma once

#include "lib/elf/elf_file.h"
#include "lib/elf/file_search.h"
#include "lib/record/record.h"

enum {
    FINDER_MAX_FILES = 4096
};

struct finder;

/* What the user should know is added to warnings. Both must outlive it. */
struct finder *finder_create(const struct file_search *search, GPtrArray *warnings);
void finder_destroy(struct finder *finder);

/* The module's own file, or NULL. *differs says whether another was in its place. */
const struct elf_file *finder_module(struct finder *finder, const struct record_module *module,
                                     bool *differs);

/* The best of the files that have DWARF or full symbols for the module, which may be `own` itself.
 * Both `own` and the result may be NULL. */
const struct elf_file *finder_debug_file(struct finder *finder, const struct record_module *module,
                                         const struct elf_file *own);

/* Sets *supplement to the file that dwz made for debug_file, or to NULL if it needs none. */
bool finder_supplement(struct finder *finder, const struct elf_file *debug_file,
                       const struct elf_file **supplement, GError **error);

/* Where one of the finder's files is, with links resolved. */
const char *finder_path(const struct finder *finder, const struct elf_file *file);

/* Adds a warning about a file, unless it has been given already or there have been many. */
G_GNUC_PRINTF(2, 3) void finder_warn(struct finder *finder, const char *format, ...);
