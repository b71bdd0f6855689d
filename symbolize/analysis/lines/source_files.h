/* The source files that a profile's debug info names. Such a name may be any path at all, so only
 * regular files of text are read, and only so many bytes. */
#pragma once

#include "symbolize/profile/profile.h"

enum {
    SOURCE_MAX_FILE_MIB = 16,
    SOURCE_MAX_TOTAL_MIB = 256,
    SOURCE_MAX_LINE_BYTES = 1000,
    SOURCE_TAB_COLUMNS = 8,
};

/* Its texts are not yet printable. */
struct source_file {
    const char *path;    /* where it was found, or else as it was asked for */
    const char *problem; /* NULL, or why it has no lines, worded as a message that names it */
    bool missing;        /* the problem is that it was not found */
    uint32_t line_count;
};

struct source_files;

/* `directories` are where moved sources are: NULL, or a list that ends with NULL. All arguments
 * must outlive the result. */
struct source_files *source_files_create(const struct profile *profile,
                                         const struct file_search *search,
                                         const char *const *directories);

/* Accepts NULL. */
void source_files_destroy(struct source_files *files);

/* Looks in the source directories for the longest end of recorded_path that any of them has, then
 * under each sysroot, and then at the path itself. The result is never NULL, and lives as long as
 * files. */
const struct source_file *source_files_find(struct source_files *files, const char *recorded_path);

/* Why a file that was read may not be what `module` was built from, worded as a message that names
 * it, or NULL. last_line is the highest line that the module's code refers to. Free it with g_free.
 */
char *source_files_mismatch(struct source_files *files, const struct source_file *file,
                            uint32_t module, uint32_t last_line);

/* A line, counted from 1, or an empty text where there is none. It is printable, has spaces for
 * tabs and none at its end, and is cut after SOURCE_MAX_LINE_BYTES. Free it with g_free. */
char *source_file_line(const struct source_file *file, uint32_t line);
