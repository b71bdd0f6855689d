/* What a target's descriptor is, as far as it decides whether a transfer would have gone on. None
 * of this waits for a file system, since the thread is held meanwhile. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct descriptor {
    pid_t pid, tid;
    int number;
    enum descriptor_type {
        DESCRIPTOR_OTHER,
        DESCRIPTOR_FILE,
        DESCRIPTOR_PIPE,
        DESCRIPTOR_SOCKET,
        DESCRIPTOR_TERMINAL,
        DESCRIPTOR_GENERATOR, /* /dev/zero, /dev/urandom and the like, which never run short */
    } type;
    uint64_t device, inode;
    uint64_t file_bytes;
};

struct descriptor descriptor_inspect(pid_t pid, pid_t tid, int number);

static inline bool descriptor_is_stream(const struct descriptor *descriptor)
{
    return descriptor->type == DESCRIPTOR_PIPE || descriptor->type == DESCRIPTOR_SOCKET ||
           descriptor->type == DESCRIPTOR_TERMINAL;
}

/* False if the number has come to mean something else. */
bool descriptor_is_unchanged(const struct descriptor *descriptor);

/* The text of its fdinfo file, to be freed with g_free; or NULL. */
char *descriptor_details(const struct descriptor *descriptor);

bool descriptor_is_blocking(const struct descriptor *descriptor);

struct socket_state {
    bool stream;
    bool failed;        /* it has an error pending, can send no more, or has urgent data */
    bool ready;         /* a transfer would make progress at once */
    int64_t timeout_ns; /* 0 for none */
    bool is_guess;      /* only `stream` is known, and it is taken to be ready */
};

/* These duplicate the descriptor, where that is allowed. They consume no data and no error. */
bool descriptor_socket_state(const struct descriptor *descriptor, bool outgoing,
                             struct socket_state *state);
bool descriptor_pipe_bytes(const struct descriptor *descriptor, uint64_t *bytes);
