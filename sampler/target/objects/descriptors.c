#include "sampler/target/objects/descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "sampler/target/watchdog/wait_reason.h"

#define SOCKET_PREFIX "socket:["

static bool is_named_pipe(pid_t tid, const struct record_object *object)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%" PRIu64, tid, object->value);
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
        !S_ISFIFO(status.stx_mode))
        return false;
    g_autofree char *link = g_file_read_link(path, NULL);
    return g_strcmp0(link, object->name) == 0;
}

char *descriptors_describe(struct socket_names *sockets, pid_t tid,
                           const struct record_object *object, uint64_t *kind)
{
    wait_reason_set_file(object->name);
    if (g_str_has_prefix(object->name, "pipe:[") ||
        (*object->name == '/' && is_named_pipe(tid, object)))
        *kind = OBJECT_PIPE;
    if (!g_str_has_prefix(object->name, SOCKET_PREFIX))
        return NULL;
    *kind = OBJECT_SOCKET;
    return socket_names_find(sockets, tid, (int)object->value,
                             strtoul(object->name + strlen(SOCKET_PREFIX), NULL, 10));
}
