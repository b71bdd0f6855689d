/* Fetches debug files and binaries from debuginfod servers, through the cache that other tools
 * share. */
#pragma once

#include "lib/base/failure.h"
#include "lib/elf/search/file_search.h"

struct downloads;

/* Sets libdebuginfod's variables in the environment. search must name servers, and outlive it. */
struct downloads *downloads_create(const struct file_search *search, GError **error);

/* Accepts NULL. */
void downloads_destroy(struct downloads *downloads);

/* The path of the cached file, to be freed with g_free, whose contents are not yet checked. NULL
 * without an error means that no server has it. */
char *downloads_fetch(struct downloads *downloads, enum download_kind kind, const char *build_id,
                      const char *module_path, GError **error);
