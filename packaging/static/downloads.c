/* Takes the place of lib/elf/search/downloads.c in the static program. libdebuginfod comes only as
 * a shared library, and loading it would bring a second C library into the process. */
#include "lib/elf/search/downloads.h"

struct downloads *downloads_create(const struct file_search *search G_GNUC_UNUSED, GError **error)
{
    failure_set(error, 0, "a static stopframe cannot use debuginfod (see --debug-dir)");
    return NULL;
}

void downloads_destroy(struct downloads *downloads G_GNUC_UNUSED)
{
}

char *downloads_fetch(struct downloads *downloads G_GNUC_UNUSED,
                      enum download_kind kind G_GNUC_UNUSED, const char *build_id G_GNUC_UNUSED,
                      const char *module_path G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
