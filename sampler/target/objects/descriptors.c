#include "sampler/target/objects/descriptors.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"
#include "sampler/target/procfs/socket_list.h"
#include "sampler/target/watchdog/wait_reason.h"

#define SOCKET_PREFIX "socket:["

/* Reading the lists may take 1% of the time. The budget of up to a minute can be used at once. */
#define BUDGET_DIVISOR 100
#define BURST_NS (60 * NS_PER_S)

/* By the start of the name that the kernel has for a socket's protocol. */
static const struct socket_list {
    const char *protocol;
    const char *file;
} lists[] = {
    {"TCPv6", "net/tcp6"}, {"TCP", "net/tcp"},   {"UDPv6", "net/udp6"},
    {"UDP", "net/udp"},    {"UNIX", "net/unix"},
};

void socket_names_deinit(struct socket_names *sockets)
{
    g_clear_pointer(&sockets->names, g_hash_table_unref);
}

static const char *list_of(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    for (size_t index = 0; index < G_N_ELEMENTS(lists); index++)
        if (g_str_has_prefix(protocol, lists[index].protocol))
            return lists[index].file;
    return NULL;
}

static void read_list(struct socket_names *sockets, pid_t tid, const char *file)
{
    int64_t now_ns = monotonic_ns(), start_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (sockets->next_read_ns > now_ns)
        return;
    socket_names_deinit(sockets);
    sockets->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *text = procfs_read(tid, file, NULL);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint32_t inode;
        char *name = parse_socket_line(line, strchr(file, '/') + 1, &inode);
        if (name)
            g_hash_table_insert(sockets->names, GUINT_TO_POINTER(inode), name);
    }
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    sockets->next_read_ns =
        MAX(sockets->next_read_ns, now_ns - BURST_NS) + cost_ns * BUDGET_DIVISOR;
}

/* /proc/net/unix has no peers. sock_diag has, but only for our own network namespace. */
static uint32_t unix_peer(uint32_t inode)
{
    struct {
        struct nlmsghdr header;
        struct unix_diag_req request;
    } query = {
        {sizeof query, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        {AF_UNIX, .udiag_ino = inode, .udiag_show = UDIAG_SHOW_PEER, .udiag_cookie = {~0U, ~0U}},
    };
    struct {
        struct nlmsghdr header;
        struct unix_diag_msg message;
        struct rtattr attribute;
        uint32_t peer;
    } reply = {0};
    int link = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    send(link, &query, sizeof query, 0);
    recv(link, &reply, sizeof reply, MSG_DONTWAIT);
    close(link);
    return reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                   reply.attribute.rta_type == UNIX_DIAG_PEER
               ? reply.peer
               : 0;
}

static const char *listed_name(const struct socket_names *sockets, uint32_t inode)
{
    return sockets->names ? g_hash_table_lookup(sockets->names, GUINT_TO_POINTER(inode)) : NULL;
}

/* "tcp 10.0.0.1:40312 -> 10.0.0.2:5432" and the like, or NULL. */
static char *name_socket(struct socket_names *sockets, pid_t tid, const char *path, uint32_t inode)
{
    const char *file = listed_name(sockets, inode) ? NULL : list_of(path);
    if (file)
        read_list(sockets, tid, file);
    const char *name = listed_name(sockets, inode);
    if (g_strcmp0(name, UNNAMED_UNIX_SOCKET) != 0)
        return g_strdup(name);
    uint32_t peer = unix_peer(inode);
    const char *peer_name = listed_name(sockets, peer);
    if (peer_name && !g_str_equal(peer_name, name))
        return g_strconcat(name, " ->", peer_name + strlen(name), NULL);
    return peer ? g_strdup_printf("%s socket:[%u] -> socket:[%u]", name, inode, peer)
                : g_strdup_printf("%s socket:[%u]", name, inode);
}

static bool is_named_pipe(const char *path, const char *name)
{
    struct statx status;
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) != 0 ||
        !S_ISFIFO(status.stx_mode))
        return false;
    g_autofree char *link = g_file_read_link(path, NULL);
    return g_strcmp0(link, name) == 0;
}

char *descriptors_describe(struct socket_names *sockets, pid_t tid,
                           const struct record_object *object, uint64_t *kind)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%" PRIu64, tid, object->value);
    wait_reason_set_file(object->name);
    if (g_str_has_prefix(object->name, "pipe:[") ||
        (*object->name == '/' && is_named_pipe(path, object->name)))
        *kind = OBJECT_PIPE;
    if (!g_str_has_prefix(object->name, SOCKET_PREFIX))
        return NULL;
    *kind = OBJECT_SOCKET;
    return name_socket(sockets, tid, path, strtoul(object->name + strlen(SOCKET_PREFIX), NULL, 10));
}
