/* Connected descriptors, and a stream of bytes in which any loss or repeat shows. */
#pragma once

#include <netinet/in.h>
#include <pty.h>
#include <sys/socket.h>

#include "tests/targets/target.h"

struct channel {
    int reader, writer;
};

static inline struct channel open_pipe(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    return (struct channel){ends[0], ends[1]};
}

static inline struct channel open_pair(int type)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, type, 0, ends) == 0);
    return (struct channel){ends[0], ends[1]};
}

static inline struct channel open_unix(void)
{
    return open_pair(SOCK_STREAM);
}

static inline struct channel open_datagrams(void)
{
    return open_pair(SOCK_SEQPACKET);
}

static inline int listen_on_loopback(struct sockaddr_in *address, int backlog)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(listener, (struct sockaddr *)address, sizeof *address) == 0);
    CHECK(getsockname(listener, (struct sockaddr *)address, &(socklen_t){sizeof *address}) == 0);
    CHECK(listen(listener, backlog) == 0);
    return listener;
}

static inline struct channel open_tcp(void)
{
    struct sockaddr_in address;
    int listener = listen_on_loopback(&address, 1), writer = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(setsockopt(writer, SOL_SOCKET, SO_SNDBUF, &(int){1 << 17}, sizeof(int)) == 0);
    CHECK(connect(writer, (struct sockaddr *)&address, sizeof address) == 0);
    struct channel channel = {accept(listener, NULL, NULL), writer};
    close(listener);
    return channel;
}

static inline struct channel open_terminal(void)
{
    struct channel channel;
    struct termios raw = {0};
    cfmakeraw(&raw);
    CHECK(openpty(&channel.reader, &channel.writer, NULL, &raw, NULL) == 0);
    return channel;
}

static inline void set_timeout(int socket, int option, int64_t timeout_us)
{
    struct timeval timeout = {timeout_us / 1000000, timeout_us % 1000000};
    CHECK(setsockopt(socket, SOL_SOCKET, option, &timeout, sizeof timeout) == 0);
}

/* The stream is one block over and over. Its size is no multiple of a page. */
enum {
    BLOCK_BYTES = 3000 * 1000
};

static inline uint8_t *make_block(void)
{
    uint8_t *block = malloc(BLOCK_BYTES);
    uint32_t state = 1;
    for (size_t index = 0; index < BLOCK_BYTES; index++)
        block[index] = (state = state * 1664525 + 1013904223) >> 24;
    return block;
}

/* Checks the bytes that came at a position in the stream, and returns the position after them. */
static inline uint64_t check_stream(const uint8_t *block, uint64_t position, const uint8_t *bytes,
                                    size_t length)
{
    for (size_t part; length > 0; length -= part, bytes += part, position += part) {
        size_t offset = position % BLOCK_BYTES;
        part = length < BLOCK_BYTES - offset ? length : BLOCK_BYTES - offset;
        CHECK(memcmp(bytes, block + offset, part) == 0);
    }
    return position;
}
