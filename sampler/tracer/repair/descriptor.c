#include "sampler/tracer/repair/descriptor.h"

#include <fcntl.h>
#include <linux/major.h>
#include <linux/sock_diag.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "sampler/target/procfs/process.h"

enum {
    PATH_BYTES = 64
};

/* From the kernel's list of devices. */
enum {
    MINOR_ZERO = 5,
    MINOR_FULL = 7,
    MINOR_RANDOM = 8,
    MINOR_URANDOM = 9,
    MAJOR_USB_MODEM = 166,
    MAJOR_USB_SERIAL = 188,
};

static enum descriptor_type device_type(unsigned major, unsigned minor)
{
    switch (major) {
    case MEM_MAJOR:
        return minor == MINOR_ZERO || minor == MINOR_FULL || minor == MINOR_RANDOM ||
                       minor == MINOR_URANDOM
                   ? DESCRIPTOR_GENERATOR
                   : DESCRIPTOR_OTHER;
    case TTY_MAJOR:
    case TTYAUX_MAJOR:
    case UNIX98_PTY_SLAVE_MAJOR ... UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT - 1:
    case MAJOR_USB_MODEM:
    case MAJOR_USB_SERIAL:
        return DESCRIPTOR_TERMINAL;
    default:
        return DESCRIPTOR_OTHER;
    }
}

static enum descriptor_type type_of(const struct statx *status)
{
    switch (status->stx_mode & S_IFMT) {
    case S_IFREG:
        return DESCRIPTOR_FILE;
    case S_IFIFO:
        return DESCRIPTOR_PIPE;
    case S_IFSOCK:
        return DESCRIPTOR_SOCKET;
    case S_IFCHR:
        return device_type(status->stx_rdev_major, status->stx_rdev_minor);
    default:
        return DESCRIPTOR_OTHER;
    }
}

static void name_path(pid_t tid, int number, char path[PATH_BYTES])
{
    g_snprintf(path, PATH_BYTES, "/proc/%d/fd/%d", tid, number);
}

struct descriptor descriptor_inspect(pid_t pid, pid_t tid, int number)
{
    char path[PATH_BYTES];
    name_path(tid, number, path);
    struct statx status = {0};
    statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO | STATX_SIZE, &status);
    return (struct descriptor){
        .pid = pid,
        .tid = tid,
        .number = number,
        .type = type_of(&status),
        .device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor,
        .inode = status.stx_ino,
        .file_bytes = status.stx_size,
    };
}

bool descriptor_is_unchanged(const struct descriptor *descriptor)
{
    struct descriptor now =
        descriptor_inspect(descriptor->pid, descriptor->tid, descriptor->number);
    return now.device == descriptor->device && now.inode == descriptor->inode;
}

char *descriptor_details(const struct descriptor *descriptor)
{
    g_autofree char *name = g_strdup_printf("fdinfo/%d", descriptor->number);
    return procfs_read(descriptor->tid, name, NULL);
}

bool descriptor_is_blocking(const struct descriptor *descriptor)
{
    g_autofree char *details = descriptor_details(descriptor);
    const char *flags = details ? strstr(details, "flags:") : NULL;
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

/* Duplicates the target's descriptor. This is only for sockets and pipes: closing a copy of a
 * file's descriptor would flush the file. The copy comes from the main thread's table, which
 * another thread need not share. */
static int duplicate_descriptor(const struct descriptor *descriptor)
{
    struct descriptor in_main_thread = *descriptor;
    in_main_thread.tid = descriptor->pid;
    if (!descriptor_is_unchanged(&in_main_thread))
        return -1;
    int process = (int)syscall(SYS_pidfd_open, descriptor->pid, 0);
    int copy = (int)syscall(SYS_pidfd_getfd, process, descriptor->number, 0);
    close(process);
    struct statx status;
    if (statx(copy, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO, &status) == 0 &&
        status.stx_ino == descriptor->inode)
        return copy;
    close(copy);
    return -1;
}

/* poll waits for a third of the buffer to be free, while a write goes on until none is. */
static bool has_room(int socket)
{
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    getsockopt(socket, SOL_SOCKET, SO_MEMINFO, memory, &(socklen_t){sizeof memory});
    return MAX(memory[SK_MEMINFO_WMEM_ALLOC], memory[SK_MEMINFO_WMEM_QUEUED]) <
           memory[SK_MEMINFO_SNDBUF];
}

/* A container's seccomp profile may refuse pidfd_getfd. The name of the socket's protocol can still
 * be read. */
static bool guess_socket_state(const struct descriptor *descriptor, struct socket_state *state)
{
    static const char *const streams[] = {"TCP",         "TCPv6", "MPTCP", "MPTCPv6",
                                          "UNIX-STREAM", "UNIX",  NULL};
    char path[PATH_BYTES], protocol[32] = "";
    name_path(descriptor->tid, descriptor->number, path);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    /* Before Linux 5.15 any Unix socket is "UNIX", but only a stream sends part of a buffer. */
    *state = (struct socket_state){
        .stream = g_strv_contains(streams, protocol), .ready = true, .is_guess = true};
    return *protocol;
}

bool descriptor_socket_state(const struct descriptor *descriptor, bool outgoing,
                             struct socket_state *state)
{
    int socket = duplicate_descriptor(descriptor);
    if (socket < 0)
        return guess_socket_state(descriptor, state);
    int type = 0;
    struct timeval timeout = {0};
    struct pollfd events = {.fd = socket, .events = outgoing ? POLLOUT : POLLIN | POLLPRI};
    getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    getsockopt(socket, SOL_SOCKET, outgoing ? SO_SNDTIMEO : SO_RCVTIMEO, &timeout,
               &(socklen_t){sizeof timeout});
    poll(&events, 1, 0);
    *state = (struct socket_state){
        .stream = type == SOCK_STREAM,
        .failed = events.revents & (POLLERR | (outgoing ? POLLHUP : POLLPRI)),
        .ready = events.revents || (outgoing && has_room(socket)),
        .timeout_ns = MIN(timeout.tv_sec, INT32_MAX) * NS_PER_S + timeout.tv_usec * NS_PER_US,
    };
    close(socket);
    return true;
}

bool descriptor_pipe_bytes(const struct descriptor *descriptor, uint64_t *bytes)
{
    int pipe = duplicate_descriptor(descriptor), waiting = 0;
    bool known = ioctl(pipe, FIONREAD, &waiting) == 0;
    close(pipe);
    *bytes = waiting;
    return known;
}
