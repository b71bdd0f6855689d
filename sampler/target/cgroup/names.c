#include "sampler/target/cgroup/names.h"

#include <glib.h>
#include <string.h>

#define SERVICE ".service"
#define SCOPE ".scope"

enum {
    CONTAINER_ID_DIGITS = 64,
    ESCAPE_BYTES = sizeof "\\x2d" - 1,
};

/* A unit's name has \x2d and the like for some characters. In a path, systemd also puts an
 * underscore before a name that could be taken for a controller's file, as in _cpu.service. */
static char *unescape(const char *path)
{
    GString *plain = g_string_new(NULL);
    for (const char *rest = path; *rest; rest++) {
        if (g_str_has_prefix(rest, "\\x") && g_ascii_isxdigit(rest[2]) &&
            g_ascii_isxdigit(rest[3])) {
            g_string_append_c(
                plain, (char)(g_ascii_xdigit_value(rest[2]) << 4 | g_ascii_xdigit_value(rest[3])));
            rest += ESCAPE_BYTES - 1;
        } else if (*rest != '_' || rest == path || rest[-1] != '/' || !strchr(rest, '.')) {
            g_string_append_c(plain, *rest);
        }
    }
    return g_string_free(plain, false);
}

static bool has_last_names(const char *path, const char *names, const char *suffix)
{
    g_autofree char *end = g_strconcat("/", names, suffix, NULL);
    g_autofree char *plain_path = unescape(path), *plain_end = unescape(end);
    return g_str_has_suffix(plain_path, plain_end);
}

/* As in ID, docker-ID.scope, crio-ID and pod.slice:cri-containerd:ID. The monitor that Podman and
 * CRI-O start beside a container has a group with the same id. */
static const char *find_container_id(const char *name)
{
    size_t end = strlen(name) - (g_str_has_suffix(name, SCOPE) ? strlen(SCOPE) : 0);
    if (end < CONTAINER_ID_DIGITS || strstr(name, "conmon-"))
        return NULL;
    const char *id = name + end - CONTAINER_ID_DIGITS;
    bool stands_alone = id == name || id[-1] == '-' || id[-1] == ':';
    return stands_alone && strspn(id, "0123456789abcdef") == CONTAINER_ID_DIGITS ? id : NULL;
}

static const char *last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Kubernetes gives an id as containerd://ID. */
bool cgroup_is_called(const char *path, const char *text)
{
    const char *id = find_container_id(last_name(path));
    const char *start = strstr(text, "://") ? last_name(text) : text;
    return has_last_names(path, text, "") || has_last_names(path, text, SERVICE) ||
           (id && *start && g_str_has_prefix(id, start));
}

bool cgroup_is_called_like(const char *path, const char *text)
{
    g_autofree char *plain_name = unescape(last_name(path)), *part = unescape(last_name(text));
    if (g_str_has_suffix(part, SERVICE))
        part[strlen(part) - strlen(SERVICE)] = '\0';
    return *part && strcasestr(plain_name, part);
}
