#include "sampler/doctor/packages.h"

#include <stdbool.h>
#include <string.h>

#include "lib/base/privileges.h"

#define MERGED_PREFIX "/usr"

/* The first match applies. Most packages have a -dbgsym package, but these have a -dbg one. */
static const struct {
    const char *owner, *debug_package;
} namings[] = {
    {"^libc6$", "libc6-dbg"},
    {"^(python3\\.\\d+)(-minimal)?$", "\\1-dbg"},
    {"^(libpython3\\.\\d+)(-minimal|-stdlib)?$", "\\1-dbg"},
    {"^(openjdk-\\d+)-(jre|jdk)(-headless)?$", "\\1-dbg"},
    {"^(.*)$", "\\1-dbgsym"},
};

char *packages_debug_name(const char *owner)
{
    g_autofree char *package = g_strndup(owner, strcspn(owner, ":,"));
    /* A second architecture's package needs its own debug package. */
    const char *architecture = g_str_has_suffix(owner, ":i386") ? ":i386" : "";
    for (size_t index = 0; index < G_N_ELEMENTS(namings); index++) {
        g_autoptr(GRegex) pattern = g_regex_new(namings[index].owner, G_REGEX_RAW, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (!g_regex_match(pattern, package, 0, &match))
            continue;
        g_autofree char *name =
            g_match_info_expand_references(match, namings[index].debug_package, NULL);
        return g_strconcat(name, architecture, NULL);
    }
    return NULL;
}

/* Where /lib is a link to /usr/lib, the kernel gives the one path and dpkg may know the other. */
static const char *unmerged(const char *path)
{
    return g_str_has_prefix(path, MERGED_PREFIX "/") ? path + strlen(MERGED_PREFIX) : path;
}

static void prepare_child(void *unused G_GNUC_UNUSED)
{
    privileges_limit(ROLE_UNPRIVILEGED);
}

/* Lines of "OWNER: PATH", or NULL. */
static char *ask_dpkg(const GPtrArray *paths)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/usr/bin/dpkg-query", "--search", "--", NULL);
    for (unsigned index = 0; index < paths->len; index++)
        if (!strpbrk(paths->pdata[index], "*?[\\")) /* dpkg would take it for a pattern */
            g_strv_builder_add_many(builder, paths->pdata[index], unmerged(paths->pdata[index]),
                                    NULL);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    char *output = NULL;
    g_spawn_sync(NULL, arguments, (char *[]){"LC_ALL=C", NULL}, G_SPAWN_STDERR_TO_DEV_NULL,
                 prepare_child, NULL, &output, NULL, NULL, NULL);
    return output;
}

GHashTable *packages_find_debug(const GPtrArray *paths)
{
    GHashTable *found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *output = paths->len ? ask_dpkg(paths) : NULL;
    for (char *rest = output, *line; (line = strsep(&rest, "\n"));) {
        char *separator = strstr(line, ": /");
        if (!separator || g_regex_match_simple("^(local )?diversion ", line, G_REGEX_RAW, 0))
            continue;
        *separator = '\0';
        const char *owned = separator + strlen(": ");
        for (unsigned index = 0; index < paths->len; index++)
            if (g_str_equal(unmerged(paths->pdata[index]), unmerged(owned)))
                g_hash_table_insert(found, g_strdup(paths->pdata[index]),
                                    packages_debug_name(line));
    }
    return found;
}
