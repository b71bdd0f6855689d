/* Finds the binary of each file that a dead process had mapped as code. One from another build is
 * never taken. */
#pragma once

#include "lib/elf/search/file_search.h"
#include "sampler/core/mapped_files.h"

/* Sets each file's status. program, which may be NULL, is the one among them that was executed.
 * Fails if one of places->binaries matches none. Problems with downloads are added to warnings. */
bool binary_search_run(struct mapped_files *files, const struct mapped_file *program,
                       const struct file_search *places, GPtrArray *warnings, GError **error);

/* What the user should know and do about a file's status, or NULL if nothing. Free it with g_free.
 */
char *binary_search_explain(const struct mapped_file *file, bool is_program);
