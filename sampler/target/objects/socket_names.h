/* Names sockets by their addresses. It reads the kernel's lists, since pidfd_getfd would
 * move the socket into our network cgroup. The lists can be long, so reading them has a budget. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts zeroed. */
struct socket_names {
    GHashTable *names;    /* by inode, from the list that was read last */
    int64_t next_read_ns; /* the budget allows no read before this time */
};

void socket_names_deinit(struct socket_names *sockets);

/* "tcp 10.0.0.1:40312 -> 10.0.0.2:5432" and the like, to be freed with g_free; or NULL. */
char *socket_names_find(struct socket_names *sockets, pid_t tid, int descriptor, uint32_t inode);
