/* waits MODE CALL...: a thread for each call, which waits in it until a timeout, over and over, and
 * checks the result and that the time has passed. MODE is
 *   hot       short waits between spells of work, so that a stop often catches the call's entry
 *   filtered  the same, under a seccomp filter that kills restart_syscall
 *   long      long waits, which must not be woken before their time
 * With no call it lists those that this kernel has. */
#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <linux/io_uring.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sem.h>

#include "tests/targets/channels.h"
#include "tests/targets/filter.h"

static int64_t wait_us = 200;
static bool long_waits;
static atomic_bool finished;
static int semaphore;

#define TIMEOUT (&(struct timespec){0, (long)wait_us * 1000})
#define WIDE_TIMEOUT (&(struct __kernel_timespec){0, wait_us * 1000})
#define TIMEOUT_MS ((int)(wait_us + 999) / 1000)
#define FAILS_WITH(call, cause) ((call) == -1 && errno == (cause))
/* Evaluates the expression once in each thread. */
#define ONCE(expression)                                                                           \
    ({                                                                                             \
        static __thread long value;                                                                \
        value ?: (value = (expression));                                                           \
    })

/* On AArch64 a sleeper in a leaf, such as syscall, has a stack only if the leaf's caller was called
 * directly, and the in_* functions are not. leaf_sleepers.c has that case. */
KEEP_FRAME static long call_with(const long *words)
{
    return syscall(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
}
#define AS_WORDS(a, b, c, d, e, f, g, ...)                                                         \
    (long[])                                                                                       \
    {                                                                                              \
        a, (long)(b), (long)(c), (long)(d), (long)(e), (long)(f), (long)(g)                        \
    }
#define call_kernel(...) call_with(AS_WORDS(__VA_ARGS__, 0, 0, 0))

static void in_epoll_wait(void)
{
    CHECK(epoll_wait(ONCE(epoll_create1(0)), &(struct epoll_event){0}, 1, TIMEOUT_MS) == 0);
}

static void in_epoll_pwait(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    CHECK(epoll_pwait(ONCE(epoll_create1(0)), &(struct epoll_event){0}, 1, TIMEOUT_MS, &mask) == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    CHECK(!sigismember(&mask, SIGUSR2));
}

static void in_epoll_pwait2(void)
{
    struct epoll_event event;
    CHECK(call_kernel(SYS_epoll_pwait2, ONCE(epoll_create1(0)), &event, 1, WIDE_TIMEOUT, NULL, 0) ==
          0);
}

static void in_rt_sigtimedwait(void)
{
    sigset_t none;
    sigemptyset(&none);
    CHECK(FAILS_WITH(sigtimedwait(&none, NULL, TIMEOUT), EAGAIN));
}

KEEP_FRAME static int take_semaphore(void)
{
    return semtimedop(semaphore, &(struct sembuf){.sem_op = -1}, 1, TIMEOUT);
}

static void in_semtimedop(void)
{
    CHECK(FAILS_WITH(take_semaphore(), EAGAIN));
}

static long open_aio(void)
{
    aio_context_t context = 0;
    CHECK(syscall(SYS_io_setup, 1, &context) == 0);
    return (long)context;
}

static void in_io_getevents(void)
{
    CHECK(call_kernel(SYS_io_getevents, ONCE(open_aio()), 1L, 1L, &(struct io_event){0}, TIMEOUT) ==
          0);
}

static void in_io_pgetevents(void)
{
    struct io_event event;
    CHECK(call_kernel(SYS_io_pgetevents, ONCE(open_aio()), 1L, 1L, &event, TIMEOUT, NULL) == 0);
}

static long open_ring(void)
{
    return syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
}

static void in_io_uring_enter(void)
{
    struct io_uring_getevents_arg extra = {.ts = (uintptr_t)WIDE_TIMEOUT};
    CHECK(
        FAILS_WITH(call_kernel(SYS_io_uring_enter, ONCE(open_ring()), 0, 1,
                               IORING_ENTER_GETEVENTS | IORING_ENTER_EXT_ARG, &extra, sizeof extra),
                   ETIME));
}

/* Submits a timeout and waits for it in one call, which returns 1 either way. */
static void in_io_uring_submit(void)
{
    static struct io_uring_params layout;
    int ring = (int)ONCE(syscall(SYS_io_uring_setup, 1, &layout));
    const int access = PROT_READ | PROT_WRITE;
    char *queues =
        (char *)ONCE((long)mmap(NULL, 4096, access, MAP_SHARED, ring, IORING_OFF_SQ_RING));
    struct io_uring_sqe *entry =
        (void *)ONCE((long)mmap(NULL, sizeof *entry, access, MAP_SHARED, ring, IORING_OFF_SQES));
    *entry = (struct io_uring_sqe){
        .opcode = IORING_OP_TIMEOUT, .addr = (uintptr_t)WIDE_TIMEOUT, .len = 1};
    atomic_uint *submitted = (void *)(queues + layout.sq_off.tail);
    ++*submitted;
    CHECK(call_kernel(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L) == 1);
    CHECK(*(atomic_uint *)(queues + layout.cq_off.tail) == *submitted);
    *(atomic_uint *)(queues + layout.cq_off.head) = *submitted;
}

static int with_timeout(int socket, int option)
{
    set_timeout(socket, option, wait_us);
    return socket;
}

static void in_recv(void)
{
    CHECK(FAILS_WITH(recv(ONCE(with_timeout(open_unix().reader, SO_RCVTIMEO)), &(char){0}, 1, 0),
                     EAGAIN));
}

static int open_full_socket(void)
{
    int writer = open_unix().writer;
    while (send(writer, "x", 1, MSG_DONTWAIT) == 1)
        continue;
    return with_timeout(writer, SO_SNDTIMEO);
}

static void in_write(void)
{
    CHECK(FAILS_WITH(write(ONCE(open_full_socket()), "x", 1), EAGAIN));
}

static void in_accept(void)
{
    struct sockaddr_in address;
    int listener = (int)ONCE(with_timeout(listen_on_loopback(&address, 1), SO_RCVTIMEO));
    CHECK(FAILS_WITH(accept(listener, NULL, NULL), EAGAIN));
}

static int fill_backlog(struct sockaddr_in *address)
{
    int listener = listen_on_loopback(address, 0);
    CHECK(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)address, sizeof *address) ==
          0);
    CHECK(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1) == 1);
    return listener;
}

static void in_connect(void)
{
    static struct sockaddr_in address;
    ONCE(fill_backlog(&address));
    int client = with_timeout(socket(AF_INET, SOCK_STREAM, 0), SO_SNDTIMEO);
    CHECK(FAILS_WITH(connect(client, (struct sockaddr *)&address, sizeof address), EINPROGRESS));
    close(client);
}

static int open_timed_terminal(void)
{
    int terminal = open_terminal().writer;
    struct termios settings;
    tcgetattr(terminal, &settings);
    settings.c_cc[VMIN] = 0;
    settings.c_cc[VTIME] = (wait_us + 99999) / 100000;
    CHECK(tcsetattr(terminal, TCSANOW, &settings) == 0);
    return terminal;
}

static void in_terminal_read(void)
{
    CHECK(read(ONCE(open_timed_terminal()), &(char){0}, 1) == 0);
}

static void in_nanosleep(void)
{
    CHECK(nanosleep(TIMEOUT, NULL) == 0);
}

static void in_poll(void)
{
    CHECK(poll(NULL, 0, TIMEOUT_MS) == 0);
}

static void in_futex(void)
{
    CHECK(FAILS_WITH(call_kernel(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, TIMEOUT), ETIMEDOUT));
}

// clang-format off
#define CALL(name) {#name, in_##name}
// clang-format on

static struct call {
    const char *name;
    void (*wait)(void);
} calls[] = {
    CALL(epoll_wait),      CALL(epoll_pwait),   CALL(epoll_pwait2),  CALL(rt_sigtimedwait),
    CALL(semtimedop),      CALL(io_getevents),  CALL(io_pgetevents), CALL(io_uring_enter),
    CALL(io_uring_submit), CALL(recv),          CALL(write),         CALL(accept),
    CALL(connect),         CALL(terminal_read), CALL(nanosleep),     CALL(poll),
    CALL(futex),
};

static long times_asleep(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

KEEP_FRAME static void *keep_waiting(void *argument)
{
    /* Some timeouts count in scheduler ticks, and so can end one early. */
    const int64_t tick_us = 10000;
    /* A stop on the way in, one on the way out and the steps of a repair each count as a sleep. */
    const long most_sleeps = 12;
    const struct call *call = argument;
    do {
        /* Long enough for a scan to see the thread running, and for a stop to follow. */
        spin(200000);
        int64_t start_us = now_us(CLOCK_MONOTONIC);
        long sleeps = times_asleep();
        call->wait();
        CHECK(now_us(CLOCK_MONOTONIC) - start_us >= wait_us - tick_us);
        CHECK(!long_waits || times_asleep() - sleeps <= most_sleeps);
    } while (!finished);
    return NULL;
}

static bool kernel_allows(const char *name)
{
    if (strcmp(name, "epoll_pwait2") == 0) /* it came in Linux 5.11 */
        return syscall(SYS_epoll_pwait2, -1, NULL, 0, NULL, NULL, 0) < 0 && errno != ENOSYS;
    return strncmp(name, "io_uring", strlen("io_uring")) != 0 || open_ring() >= 0;
}

static void list_calls(void)
{
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        if (kernel_allows(calls[index].name))
            puts(calls[index].name);
}

static void remove_semaphore(void)
{
    semctl(semaphore, 0, IPC_RMID);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        list_calls();
        return 0;
    }
    long_waits = strcmp(argv[1], "long") == 0;
    wait_us = long_waits ? 400000 : wait_us;
    if (strcmp(argv[1], "filtered") == 0)
        forbid_call(SYS_restart_syscall);
    pthread_t threads[COUNT_OF(calls)];
    size_t count = 0;
    for (size_t index = 0; index < COUNT_OF(calls); index++)
        for (char **name = argv + 2; *name; name++) {
            if (strcmp(*name, calls[index].name) != 0)
                continue;
            if (calls[index].wait == in_semtimedop) {
                semaphore = semget(IPC_PRIVATE, 1, 0600);
                CHECK(atexit(remove_semaphore) == 0 && at_quick_exit(remove_semaphore) == 0);
            }
            threads[count++] = start_thread(keep_waiting, &calls[index]);
        }
    CHECK(count == (size_t)argc - 2);
    say("ready");
    await_end_of_input();
    finished = true;
    while (count > 0)
        pthread_join(threads[--count], NULL);
    return 0;
}
