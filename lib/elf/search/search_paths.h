/* The paths at which a file may be, in the order to try them. Nothing here touches the disk. Each
 * result is an array that frees its texts. */
#pragma once

#include <glib.h>

#include "lib/elf/search/file_search.h"

/* For the module that was recorded at path: under each sysroot, and then at path itself. */
GPtrArray *search_paths_of_module(const struct file_search *search, const char *path);

/* For that module's debug file, by its build ID, which may be empty, and by the
 * name in its link, which may be NULL. */
GPtrArray *search_paths_of_debug_file(const struct file_search *search, const char *path,
                                      const char *build_id, const char *link_name);

/* For an unstripped copy of the module, or a debug file called NAME.debug. */
GPtrArray *search_paths_of_copy(const struct file_search *search, const char *path);

/* For the module where it is not at its path: those of a copy, other places for a library under
 * each sysroot, and the places that go by its build ID, which may be empty. */
GPtrArray *search_paths_of_binary(const struct file_search *search, const char *path,
                                  const char *build_id);

/* For the supplement that the debug file at owner_path links to. */
GPtrArray *search_paths_of_supplement(const struct file_search *search, const char *owner_path,
                                      const char *link_path, const char *identity);
