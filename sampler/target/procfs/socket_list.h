/* Parses the lists of sockets in /proc/PID/net. */
#pragma once

#include <stdint.h>

/* The name of one that has a path starts so too. */
#define UNNAMED_UNIX_SOCKET "unix"

/* list is "tcp", "tcp6", "udp", "udp6" or "unix". Returns a name for the line's socket, to be freed
 * with g_free, and sets *inode; or NULL for a line that describes none. */
char *parse_socket_line(const char *line, const char *list, uint32_t *inode);
