#include "lib/base/labels.h"

#include <glib.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

char *module_label(const char *path)
{
    const char *slash = path[0] == '[' ? NULL : strrchr(path, '/');
    /* Every Python package has a file of this name. */
    if (slash && g_str_equal(slash, "/__init__.py"))
        slash = memrchr(path, '/', slash - path);
    const char *name = slash ? slash + 1 : path;
    return *name ? g_strndup(name, strnlen(name, NAME_MAX)) : g_strdup(LABEL_NO_MODULE);
}

char *address_label(const char *module, uint64_t address)
{
    return g_strdup_printf("%s+0x%" PRIx64, module, address);
}
