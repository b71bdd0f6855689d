/* Classifies and names the descriptors that a live process waits on. */
#pragma once

#include "lib/record/record.h"
#include "sampler/target/objects/socket_names.h"

/* object->name is the descriptor's link in procfs. Sets *kind, and returns a better name, to be
 * freed with g_free, or NULL. A descriptor that has been reused meanwhile gets no name. */
char *descriptors_describe(struct socket_names *sockets, pid_t tid,
                           const struct record_object *object, uint64_t *kind);
