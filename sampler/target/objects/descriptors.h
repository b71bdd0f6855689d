/* Classifies and names the descriptors that a live process waits on. */
#pragma once

#include <sys/types.h>

#include "lib/record/record.h"

/* Sockets are named from the kernel's lists, since pidfd_getfd would move a socket into our network
 * cgroup. The lists can be long, so reading them has a budget. Starts zeroed. */
struct socket_names {
    GHashTable *names;    /* by inode, from the list that was read last */
    int64_t next_read_ns; /* the budget allows no read before this time */
};

void socket_names_deinit(struct socket_names *sockets);

/* object->name is the descriptor's link in procfs. Sets *kind, and returns a better name, to be
 * freed with g_free, or NULL. A descriptor that has been reused meanwhile gets no name. */
char *descriptors_describe(struct socket_names *sockets, pid_t tid,
                           const struct record_object *object, uint64_t *kind);
