/* transfers KIND: moves one block after another, each in a single call that must not come back
 * short, while a child process at the other end checks every byte. With no kind it lists them. */
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/targets/channels.h"

enum {
    MESSAGES = 1000,
    MESSAGE_BYTES = BLOCK_BYTES / MESSAGES,
    PIPE_BYTES = BLOCK_BYTES / 6,
};

static uint8_t *block, *inbox;

/* A transfer can be cut anywhere in these, and must leave the array as it was. */
#define PIECES(bytes)                                                                              \
    {                                                                                              \
        {bytes, 7}, {NULL, 0}, {(bytes) + 7, 999993},                                              \
        {                                                                                          \
            (bytes) + 1000000, BLOCK_BYTES - 1000000                                               \
        }                                                                                          \
    }
#define WITH_PIECES(bytes, call)                                                                   \
    ({                                                                                             \
        struct iovec pieces[] = PIECES(bytes), original[] = PIECES(bytes);                         \
        struct msghdr message = {.msg_iov = pieces, .msg_iovlen = COUNT_OF(pieces)};               \
        CHECK((call) == BLOCK_BYTES && memcmp(pieces, original, sizeof pieces) == 0);              \
        CHECK(message.msg_iov == pieces);                                                          \
    })

static void by_write(int end)
{
    CHECK(write(end, block, BLOCK_BYTES) == BLOCK_BYTES);
}

static void by_writev(int end)
{
    WITH_PIECES(block, writev(end, pieces, COUNT_OF(pieces)));
}

static void by_send(int end)
{
    set_timeout(end, SO_SNDTIMEO, 1000000000);
    CHECK(send(end, block, BLOCK_BYTES, 0) == BLOCK_BYTES);
}

union one_descriptor {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Passes standard input, which must arrive once with each block. */
static ssize_t send_with_descriptor(int end, struct msghdr *message)
{
    static union one_descriptor control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    message->msg_control = &control;
    message->msg_controllen = sizeof control;
    return sendmsg(end, message, 0);
}

static void by_sendmsg(int end)
{
    WITH_PIECES(block, send_with_descriptor(end, &message));
}

static int block_file(void)
{
    static int file;
    if (!file)
        by_write(file = memfd_create("block", 0));
    return file;
}

/* sendfile and syscall are leaves. On AArch64 the caller of a sleeping leaf is found only if it was
 * itself called directly. */
KEEP_FRAME static void send_file(int end, off_t *offset, size_t bytes)
{
    CHECK(sendfile(end, block_file(), offset, bytes) == BLOCK_BYTES);
}

/* It asks for more than the file has, which makes the full count a naturally short one. */
static void by_sendfile(int end)
{
    off_t offset = 0;
    send_file(end, &offset, BLOCK_BYTES + 5);
    CHECK(offset == BLOCK_BYTES);
}

static void by_splice(int end)
{
    struct channel staging = open_pipe();
    CHECK(fcntl(staging.writer, F_SETPIPE_SZ, PIPE_BYTES) >= PIPE_BYTES);
    for (size_t done = 0; done < BLOCK_BYTES; done += PIPE_BYTES) {
        CHECK(write(staging.writer, block + done, PIPE_BYTES) == PIPE_BYTES);
        CHECK(splice(staging.reader, NULL, end, NULL, BLOCK_BYTES, 0) == PIPE_BYTES);
    }
    close(staging.reader);
    close(staging.writer);
}

static struct mmsghdr *as_messages(uint8_t *bytes)
{
    static struct iovec pieces[MESSAGES];
    static struct mmsghdr messages[MESSAGES];
    for (size_t index = 0; index < MESSAGES; index++) {
        pieces[index] = (struct iovec){bytes + index * MESSAGE_BYTES, MESSAGE_BYTES};
        messages[index] = (struct mmsghdr){.msg_hdr = {.msg_iov = &pieces[index], .msg_iovlen = 1}};
    }
    return messages;
}

static void by_sendmmsg(int end)
{
    CHECK(sendmmsg(end, as_messages(block), MESSAGES, 0) == MESSAGES);
}

static void by_recv(int end)
{
    CHECK(recv(end, inbox, BLOCK_BYTES, MSG_WAITALL) == BLOCK_BYTES);
}

static void by_recvmsg(int end)
{
    WITH_PIECES(inbox, recvmsg(end, &message, MSG_WAITALL));
}

static void by_recvmmsg(int end)
{
    CHECK(recvmmsg(end, as_messages(inbox), MESSAGES, 0, NULL) == MESSAGES);
}

static void by_getrandom(int unused __attribute__((unused)))
{
    CHECK(syscall(SYS_getrandom, inbox, BLOCK_BYTES, 0) == BLOCK_BYTES);
}

static void by_reading_zeros(int zero)
{
    inbox[BLOCK_BYTES - 1] = 1;
    CHECK(read(zero, inbox, BLOCK_BYTES) == BLOCK_BYTES && inbox[BLOCK_BYTES - 1] == 0);
    WITH_PIECES(inbox, readv(zero, pieces, COUNT_OF(pieces)));
}

static void by_copying_a_file(int unused __attribute__((unused)))
{
    int copy = memfd_create("copy", 0);
    CHECK(copy_file_range(block_file(), &(off64_t){0}, copy, NULL, BLOCK_BYTES, 0) == BLOCK_BYTES);
    CHECK(pread(copy, inbox, BLOCK_BYTES, 0) == BLOCK_BYTES);
    check_stream(block, 0, inbox, BLOCK_BYTES);
    close(copy);
}

KEEP_FRAME static void get_both_events(aio_context_t context, struct io_event *events)
{
    CHECK(syscall(SYS_io_getevents, context, 2L, 2L, events, NULL) == 2);
}

/* One poll completes at once and the other when a timer fires, so the call has half its events. */
static void by_io_getevents(int unused __attribute__((unused)))
{
    static aio_context_t context;
    static int timer, writable;
    writable = writable ?: open_pipe().writer;
    CHECK(context || syscall(SYS_io_setup, 2, &context) == 0);
    timer = timer ?: timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 100000}, NULL);
    struct iocb at_once = {
        .aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = writable, .aio_buf = POLLOUT};
    struct iocb later = {.aio_lio_opcode = IOCB_CMD_POLL, .aio_fildes = timer, .aio_buf = POLLIN};
    struct io_event events[2] = {0};
    CHECK(syscall(SYS_io_submit, context, 2L, (struct iocb *[]){&at_once, &later}) == 2);
    get_both_events(context, events);
    CHECK(events[0].obj + events[1].obj == (uint64_t)(uintptr_t)&at_once + (uintptr_t)&later);
}

static const struct kind {
    const char *name;
    enum {
        SENDS,
        RECEIVES,
        ALONE
    } role;
    void (*transfer)(int end);
    struct channel (*open)(void);
} kinds[] = {
    {"write-pipe", SENDS, by_write, open_pipe},
    {"write-unix", SENDS, by_write, open_unix},
    {"write-terminal", SENDS, by_write, open_terminal},
    {"writev-pipe", SENDS, by_writev, open_pipe},
    {"writev-tcp", SENDS, by_writev, open_tcp},
    {"send", SENDS, by_send, open_tcp},
    {"sendmsg", SENDS, by_sendmsg, open_unix},
    {"sendfile", SENDS, by_sendfile, open_tcp},
    {"splice", SENDS, by_splice, open_unix},
    {"sendmmsg", SENDS, by_sendmmsg, open_datagrams},
    {"recv", RECEIVES, by_recv, open_tcp},
    {"recvmsg", RECEIVES, by_recvmsg, open_unix},
    {"recvmmsg", RECEIVES, by_recvmmsg, open_datagrams},
    {"getrandom", ALONE, by_getrandom, NULL},
    {"read-zero", ALONE, by_reading_zeros, NULL},
    {"copy_file_range", ALONE, by_copying_a_file, NULL},
    {"io_getevents", ALONE, by_io_getevents, NULL},
};

static void receive_and_check(const struct kind *kind, int end)
{
    uint64_t position = 0, descriptors = 0;
    for (;;) {
        union one_descriptor control = {0};
        struct msghdr message = {.msg_iov = &(struct iovec){inbox, 1 << 16},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t length =
            kind->transfer == by_sendmsg ? recvmsg(end, &message, 0) : read(end, inbox, 1 << 16);
        if (length <= 0)
            break;
        position = check_stream(block, position, inbox, length);
        if (control.header.cmsg_len) {
            int passed;
            memcpy(&passed, CMSG_DATA(&control.header), sizeof passed);
            descriptors += close(passed) == 0;
        }
    }
    CHECK(position > 0 && position % BLOCK_BYTES == 0);
    CHECK(kind->transfer != by_sendmsg || descriptors == position / BLOCK_BYTES);
}

static void keep_sending(int end)
{
    for (size_t offset = 0; send(end, block + offset, MESSAGE_BYTES, MSG_NOSIGNAL) > 0;)
        offset = (offset + MESSAGE_BYTES) % BLOCK_BYTES;
}

/* Returns this process's end. */
static int start_peer(const struct kind *kind)
{
    struct channel channel = kind->open();
    bool is_peer = fork() == 0;
    bool reads = is_peer == (kind->role == SENDS);
    close(reads ? channel.writer : channel.reader);
    if (!is_peer)
        return reads ? channel.reader : channel.writer;
    if (reads)
        receive_and_check(kind, channel.reader);
    else
        keep_sending(channel.writer);
    _exit(0);
}

static void exercise(const struct kind *kind)
{
    block = make_block();
    inbox = malloc(BLOCK_BYTES);
    int end = kind->role == ALONE ? open("/dev/zero", O_RDONLY) : start_peer(kind), status = 0;
    say("ready");
    do {
        kind->transfer(end);
        if (kind->role == RECEIVES)
            check_stream(block, 0, inbox, BLOCK_BYTES);
        inbox[0] = inbox[BLOCK_BYTES / 2] = inbox[BLOCK_BYTES - 1] = 0;
    } while (input_is_open());
    close(end);
    wait(&status);
    CHECK(status == 0);
}

int main(int argc, char **argv)
{
    for (size_t index = 0; index < COUNT_OF(kinds); index++)
        if (argc == 1)
            puts(kinds[index].name);
        else if (strcmp(argv[1], kinds[index].name) == 0)
            return exercise(&kinds[index]), 0;
    return argc > 1;
}
