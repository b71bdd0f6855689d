/* One-off questions about a live process. Where one takes a tid, any live thread's will do; the
 * pid stops answering once the main thread has exited. Results are freed with g_free. */
#pragma once

#include <sys/uio.h>

#include <glib.h>
#include <stddef.h>
#include <sys/types.h>

#include "lib/arch/architecture.h"
#include "sampler/target/procfs/text.h"

/* The contents of a file, or of /proc/TID/NAME, with a zero byte after them; or NULL. length may be
 * NULL. */
char *procfs_read_path(const char *path, size_t *length);
char *procfs_read(pid_t tid, const char *name, size_t *length);

/* What the link /proc/TID/NAME says, or NULL. */
char *procfs_read_link(pid_t tid, const char *name);

bool procfs_stat(pid_t tid, struct task_stat *stat);

/* A number from the status file, or -1. */
int64_t procfs_status_number(pid_t tid, const char *key);

/* The id that a thread has in its own PID namespace, if that lies below ours. Else 0. */
pid_t procfs_nested_id(pid_t tid);

/* A table from the id that each thread has in its own PID namespace to the id that it has in ours.
 */
GHashTable *procfs_threads_by_own_id(pid_t pid);

bool procfs_has_seccomp(pid_t tid);

/* The arguments, quoted as a shell would need them. Empty for a zombie. */
char *procfs_command_line(pid_t tid);

/* The children that a thread started or inherited, as an array of pid_t. Any thread of its process
 * will do for pid, but each new one makes the kernel build another directory. */
GArray *procfs_children(pid_t pid, pid_t tid);

/* The set of the devices of the mounts whose type begins so, numbered as in struct maps_entry. NULL
 * if the mount table cannot be read. */
GHashTable *procfs_mounted_devices(pid_t tid, const char *type);

/* Finds the mapping at an address. Returns the text that entry points into, or NULL. */
char *procfs_find_mapping(pid_t tid, uint64_t address, struct maps_entry *entry);

/* A thread of the process that has not exited, or 0. */
pid_t procfs_live_thread(pid_t pid);

/* NULL if the executable cannot be read, or is for a processor that is not supported. */
const struct architecture *procfs_architecture(pid_t tid);

/* As architecture_unsupported_name. */
const char *procfs_unsupported_architecture(pid_t tid);

/* Copies memory up to the first page that cannot be read, and returns how many bytes it got. */
size_t process_read_memory(pid_t tid, uint64_t address, void *buffer, size_t bytes);

/* Copies each piece as process_read_memory does, in as few system calls as it can. The bytes that
 * it cannot read become zeros, and are taken off that piece's local length. */
void process_read_pieces(pid_t tid, struct iovec *local, const struct iovec *remote,
                         unsigned count);

/* As process_read_memory, for a range that may reach into other mappings. It touches only pages
 * that are present or swapped out, since any other fault could wait for a userfaultfd for ever.
 * Other pages read as zeros, and those at the end are left out. */
size_t process_read_resident(pid_t tid, uint64_t address, void *buffer, size_t bytes);

/* A run of pages that process_read_resident would give as zeros. */
struct hole {
    size_t min_bytes;
    uint64_t end; /* is set to that of the hole at which a read has stopped, or to 0 */
};

/* The same, but it stops at the first hole that is large enough. */
size_t process_read_to_hole(pid_t tid, uint64_t address, void *buffer, size_t bytes,
                            struct hole *hole);

bool process_write_memory(pid_t tid, uint64_t address, const void *buffer, size_t bytes);
