/* handlers CALL STACK: makes a call over and over, while a timer's signal keeps interrupting it.
 * The handler runs on the `own` or the `alternate` stack. It leaves the number of another pipe in
 * the register of a call's first argument, and nothing may ever be written to that pipe. CALL is
 *   write   large blocks to a pipe, whose reader checks that every byte comes once
 *   epoll   short waits, which must fail if the handler ran, and only then */
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "tests/targets/target.h"

enum {
    PERIOD = 251, /* of the bytes in the stream */
    BLOCK_BYTES = 1 << 18,
    KERNEL_MASK_BYTES = 8,
};

static int stream[2], other[2];
static volatile sig_atomic_t has_handled;
static atomic_bool finished;
static sigset_t alarm_only, no_signals;
static uint8_t pattern[BLOCK_BYTES + PERIOD];

static long handle(void)
{
    has_handled = true;
    return other[1];
}

static void *keep_reading(void *unused)
{
    uint8_t bytes[1 << 14];
    for (ssize_t count, place = 0; (count = read(stream[0], bytes, sizeof bytes)) != 0;) {
        CHECK(count > 0 && memcmp(bytes, pattern + place, count) == 0);
        place = (place + count) % PERIOD;
    }
    return unused;
}

static void keep_writing(void)
{
    for (size_t index = 0; index < sizeof pattern; index++)
        pattern[index] = index % PERIOD;
    pthread_t reader = start_thread(keep_reading, NULL);
    pthread_sigmask(SIG_UNBLOCK, &alarm_only, NULL);
    for (ssize_t place = 0; !finished;) {
        ssize_t count = write(stream[1], pattern + place, BLOCK_BYTES);
        CHECK(count > 0 || errno == EINTR);
        place = (place + (count > 0 ? count : 0)) % PERIOD;
    }
    close(stream[1]);
    pthread_join(reader, NULL);
}

/* The round is passed as one more argument, so that no two calls have the same registers. */
static void keep_waiting(void)
{
    int nothing = epoll_create1(0);
    struct epoll_event event;
    for (long round = 0; !finished; round++) {
        has_handled = false;
        spin(100000);
        long result = syscall(SYS_epoll_pwait, nothing, &event, 1, 1, &no_signals,
                              (long)KERNEL_MASK_BYTES, round);
        CHECK(has_handled ? result == -1 && errno == EINTR : result == 0);
    }
}

static void *await_end(void *unused)
{
    await_end_of_input();
    finished = true;
    return unused;
}

int main(int argc, char **argv)
{
    static char alternate[1 << 17];
    CHECK(argc == 3 && pipe(stream) == 0 && pipe(other) == 0);
    CHECK(fcntl(other[0], F_SETFL, O_NONBLOCK) == 0);
    CHECK(fcntl(other[1], F_SETPIPE_SZ, 2 * BLOCK_BYTES) > 0);
    sigaddset(&alarm_only, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm_only, NULL);
    CHECK(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = sizeof alternate}, NULL) == 0);
    struct sigaction action = {.sa_handler = (sighandler_t)(void (*)(void))handle,
                               .sa_flags = strcmp(argv[2], "own") == 0 ? 0 : SA_ONSTACK};
    sigaction(SIGALRM, &action, NULL);
    start_thread(await_end, NULL);
    bool writes = strcmp(argv[1], "write") == 0;
    struct timeval period = {0, writes ? 400 : 1700};
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    say("ready");
    (writes ? keep_writing : keep_waiting)();
    CHECK(read(other[0], &(char){0}, 1) == -1 && errno == EAGAIN);
    return 0;
}
