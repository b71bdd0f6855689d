/* cut_transfer EVENT [sampled] [filtered]: something happens to a write while it is blocked, and
 * the writer checks that it sees what it should. If sampled, the peer first waits until the write
 * is one that a tracer is finishing. If filtered, seccomp kills the writer for calling poll. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/targets/channels.h"
#include "tests/targets/filter.h"

static uint8_t *block;
static pid_t writer_pid;
static bool sampled, filtered;
static volatile sig_atomic_t signals;

/* Between the writer and its peer. */
static volatile struct {
    bool happened;
    uint64_t received;
} * shared;

static void count_signal(int signal)
{
    signals += signal != 0;
}

static bool writer_status_has(const char *line)
{
    char path[64], status[4096] = "";
    snprintf(path, sizeof path, "/proc/%d/status", writer_pid);
    FILE *file = fopen(path, "r");
    CHECK(file && fread(status, 1, sizeof status - 1, file) > 0);
    fclose(file);
    return strstr(status, line) != NULL;
}

static bool receive_some(int end)
{
    static uint8_t bytes[1 << 16];
    ssize_t length = read(end, bytes, sizeof bytes);
    if (length > 0)
        shared->received = check_stream(block, shared->received, bytes, length);
    return length > 0;
}

static void await_writer_asleep(void)
{
    for (unsigned looks = 0; looks < 20;)
        looks = usleep(500) == 0 && writer_status_has("State:\tS") ? looks + 1 : 0;
}

/* What is read lies early in a block, so the write that blocks has begun, and is far from done. */
static void receive_until_writer_is_stuck(int end)
{
    for (;;) {
        CHECK(receive_some(end));
        uint64_t offset = shared->received % BLOCK_BYTES;
        if (offset == 0 || offset > BLOCK_BYTES / 3 ||
            (sampled && writer_status_has("TracerPid:\t0\n")))
            continue;
        await_writer_asleep();
        if (!sampled || !writer_status_has("TracerPid:\t0\n"))
            return;
    }
}

static void reset(int end)
{
    setsockopt(end, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    _exit(0);
}

static void after_reset(int end, ssize_t count)
{
    /* Where the tracer cannot wait in poll, the error may come one call early. */
    CHECK(count > 0 || filtered);
    CHECK((count < 0 || write(end, block, 1) < 0) && errno == ECONNRESET && signals == 0);
}

static void close_pipe(int end)
{
    _exit(close(end));
}

static void after_closed_pipe(int end, ssize_t count)
{
    CHECK(count > 0 && count < BLOCK_BYTES && signals == 1);
    CHECK(write(end, block, 1) < 0 && errno == EPIPE && signals == 2);
}

static void shut_down(int end)
{
    shutdown(end, SHUT_RD);
}

static void after_shutdown(int end, ssize_t count)
{
    CHECK(count > 0 && count < BLOCK_BYTES && signals == 0);
    CHECK(write(end, block, 1) < 0 && errno == EPIPE && signals == 1);
}

static void send_signal(int end __attribute__((unused)))
{
    kill(writer_pid, SIGUSR1);
}

static void after_signal(int end __attribute__((unused)), ssize_t count)
{
    CHECK(count > 0 && count < BLOCK_BYTES && signals == 1);
}

static void send_ignored_signals(int end __attribute__((unused)))
{
    for (int round = 0; round < 100; round++, usleep(100))
        kill(writer_pid, round % 2 ? SIGWINCH : SIGUSR2);
}

static void after_nothing(int end __attribute__((unused)), ssize_t count)
{
    CHECK(count == BLOCK_BYTES && signals == 0);
}

static void hold(int end __attribute__((unused)))
{
    say("stuck");
    await_end_of_input();
}

static void after_hold(int end __attribute__((unused)), ssize_t count)
{
    CHECK(count > 0 && signals == 0);
}

static const struct event {
    const char *name;
    struct channel (*open)(void);
    void (*happen)(int reader);
    void (*check)(int writer, ssize_t count);
    bool loses_data;
} events[] = {
    {"reset", open_tcp, reset, after_reset, true},
    {"closed-pipe", open_pipe, close_pipe, after_closed_pipe, true},
    {"shutdown", open_unix, shut_down, after_shutdown, false},
    {"signal", open_pipe, send_signal, after_signal, false},
    {"signal-socket", open_unix, send_signal, after_signal, false},
    {"ignored-signals", open_unix, send_ignored_signals, after_nothing, false},
    {"hold", open_pipe, hold, after_hold, false},
    {"hold-socket", open_tcp, hold, after_hold, false},
};

static void be_peer(const struct event *event, int end)
{
    receive_until_writer_is_stuck(end);
    /* This makes a repair start its next call on a full buffer, which is the hard case. */
    kill(writer_pid, SIGWINCH);
    await_writer_asleep();
    shared->happened = true;
    event->happen(end);
    /* The write must have ended before there is room for it to go on. */
    while (event->check == after_signal && shared->happened)
        continue;
    while (receive_some(end))
        continue;
    while (shared->happened) /* closing now would be another event */
        usleep(100);
    _exit(0);
}

static void be_writer(const struct event *event, int end)
{
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = count_signal}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count_signal}, NULL);
    signal(SIGUSR2, SIG_IGN);
    if (filtered)
#ifdef SYS_poll
        forbid_call(SYS_poll);
#else
        forbid_call(SYS_ppoll);
#endif
    say("ready");
    uint64_t sent = 0;
    ssize_t count;
    while (count = write(end, block, BLOCK_BYTES), !shared->happened) {
        CHECK(count == BLOCK_BYTES);
        sent += count;
    }
    event->check(end, count);
    shared->happened = false;
    close(end);
    int status;
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(event->loses_data || shared->received == sent + count);
}

int main(int argc, char **argv)
{
    const struct event *event = NULL;
    for (int index = 1; index < argc; index++) {
        sampled |= strcmp(argv[index], "sampled") == 0;
        filtered |= strcmp(argv[index], "filtered") == 0;
        for (size_t known = 0; known < COUNT_OF(events); known++)
            event = strcmp(argv[index], events[known].name) == 0 ? &events[known] : event;
    }
    CHECK(event);
    block = make_block();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    writer_pid = getpid();
    struct channel channel = event->open();
    if (event->open == open_tcp)
        setsockopt(channel.reader, SOL_SOCKET, SO_RCVBUF, &(int){1 << 17}, sizeof(int));
    bool is_peer = fork() == 0;
    close(is_peer ? channel.writer : channel.reader);
    if (is_peer)
        be_peer(event, channel.reader);
    be_writer(event, channel.writer);
    return 0;
}
