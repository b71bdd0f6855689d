/* edge_cases KIND: correct programs that a careless copy or repair would hang or kill. */
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/userfaultfd.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "tests/targets/channels.h"
#include "tests/targets/filter.h"

static char buffer[BLOCK_BYTES];

KEEP_FRAME static void work(void)
{
    say("ready");
    while (input_is_open())
        spin(100000);
}

/* Nobody will ever answer a fault in these pages. */
static void withhold(char *pages, size_t bytes)
{
    int faults = (int)syscall(SYS_userfaultfd, 0);
    if (faults < 0) {
        say("ready\nno userfaultfd");
        exit(0);
    }
    CHECK(ioctl(faults, UFFDIO_API, &(struct uffdio_api){.api = UFFD_API}) == 0);
    struct uffdio_register range = {{(uintptr_t)pages, bytes},
                                    .mode = UFFDIO_REGISTER_MODE_MISSING};
    CHECK(ioctl(faults, UFFDIO_REGISTER, &range) == 0 && madvise(pages, bytes, MADV_DONTNEED) == 0);
}

static void hole_in_stack(void)
{
    size_t page_bytes = getpagesize();
    char space[2 * page_bytes];
    withhold(space + -(uintptr_t)space % page_bytes, page_bytes);
    work();
    _exit(0);
}

static void userfaultfd(void)
{
    const size_t bytes = 1 << 16;
    char *stack = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    withhold(stack + bytes, bytes);
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = bytes};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, work, 0);
    swapcontext(&caller, &coroutine);
}

/* A robust list is usually at the top of its thread's stack, so a pointer to just below it looks
 * like one into that stack. */
static void *point_below_robust_list(void *unused)
{
    const size_t bytes = 1 << 20;
    char *pages = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    withhold(pages, bytes);
    struct robust_list_head *head = (void *)(pages + bytes + 64);
    head->list.next = &head->list;
    CHECK(syscall(SYS_set_robust_list, head, sizeof *head) == 0);
    char *volatile pointer = pages + bytes - 5000;
    work();
    return pointer ? unused : NULL;
}

static void stray_pointer(void)
{
    CHECK(pthread_join(start_thread(point_below_robust_list, NULL), NULL) == 0);
}

/* A copy that reaches the limit is short. One that starts there raises SIGXFSZ. */
static void size_limit(void)
{
    const rlim_t limit = BLOCK_BYTES / 2;
    int source = memfd_create("source", 0), copy = memfd_create("copy", 0);
    CHECK(write(source, buffer, sizeof buffer) == sizeof buffer);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, limit}) == 0);
    say("ready");
    while (input_is_open())
        CHECK(copy_file_range(source, &(off64_t){0}, copy, &(off64_t){0}, sizeof buffer, 0) > 0);
}

static void filter_on_flags(void)
{
    struct channel channel = open_unix();
    if (fork() == 0) {
        close(channel.writer);
        while (read(channel.reader, buffer, 1 << 16) > 0)
            continue;
        _exit(0);
    }
    forbid_argument(SYS_sendto, 3);
    say("ready");
    while (input_is_open())
        CHECK(send(channel.writer, buffer, sizeof buffer, 0) == sizeof buffer);
}

/* MSG_WAITALL ends at the urgent mark, and reading past that would lose the urgent byte. */
static void urgent_data(void)
{
    const size_t bytes = 20000;
    struct channel channel = open_tcp();
    say("ready");
    while (input_is_open()) {
        CHECK(send(channel.writer, buffer, bytes + 1, MSG_OOB) == (ssize_t)bytes + 1);
        CHECK(poll(&(struct pollfd){.fd = channel.reader, .events = POLLPRI}, 1, -1) == 1);
        CHECK(recv(channel.reader, buffer, sizeof buffer, MSG_WAITALL) == (ssize_t)bytes);
        CHECK(recv(channel.reader, buffer, 1, MSG_OOB) == 1);
        CHECK(send(channel.writer, "x", 1, 0) == 1 && recv(channel.reader, buffer, 1, 0) == 1);
    }
}

static void *sleep_on(void *unused)
{
    for (;;)
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    return unused;
}

/* While the main thread is traced, an ignored signal would wake the other into restart_syscall. */
static void stray_signals(void)
{
    forbid_call(SYS_restart_syscall);
    start_thread(sleep_on, NULL);
    pid_t self = getpid();
    if (fork() == 0) {
        while (getppid() == self && kill(self, SIGWINCH) == 0)
            usleep(100);
        _exit(0);
    }
    work();
}

static void late_sibling(void)
{
    burn(300000);
    start_thread(sleep_on, NULL);
    burn(700000);
}

static long count_stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* Long programs and short ones, such as wrappers are, exec each other. */
static void exec_chain(void)
{
    long left = atol(getenv("LEFT") ?: "60");
    burn(100); /* a page fault may have to wait */
    long stops = count_stops();
    burn(left % 2 ? 2000 : 30000);
    if (left % 2 && count_stops() != stops)
        say("stopped");
    snprintf(buffer, sizeof buffer, "%ld", left - 1);
    if (left > 0)
        CHECK(setenv("LEFT", buffer, true) == 0 &&
              execl("/proc/self/exe", "edge_cases", "exec-chain", NULL) == 0);
}

/* It looks for a signal even with nothing to wait for. */
static void drain(void)
{
    int terminal = open_terminal().writer;
    say("ready");
    while (input_is_open())
        CHECK(tcdrain(terminal) == 0);
}

static void reserve_memory(void)
{
    for (int round = 0; round < 4; round++) {
        int file = memfd_create("reserved", 0);
        CHECK(fallocate(file, 0, 0, 64 << 20) == 0);
        close(file);
    }
}

/* The file on descriptor 3 is shorter than the buffer, so a stop has to ask what it is. */
static void reread(void)
{
    say("ready");
    while (input_is_open())
        CHECK(pread(3, buffer, sizeof buffer, 0) > 0);
}

/* It blocks in one large write, and then only computes. */
static void write_once(void)
{
    struct channel channel = open_pipe();
    if (fork() == 0) {
        await_end_of_input();
        close(channel.writer);
        while (read(channel.reader, buffer, sizeof buffer) > 0)
            continue;
        _exit(0);
    }
    say("ready");
    CHECK(write(channel.writer, buffer, 1 << 17) == 1 << 17);
    burn(1000000);
}

/* Job control cuts the call short, also during a repair. The child then keeps the core, so that a
 * second stop finds the thread still at the end of that call. */
static void paused_random(void)
{
    const size_t bytes = sizeof buffer / 2;
    pid_t self = getpid();
    if (fork() == 0) {
        CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1}) == 0);
        while (getppid() == self) {
            usleep(15000);
            kill(self, SIGSTOP);
            usleep(30000);
            kill(self, SIGCONT);
            burn(15000);
        }
        _exit(0);
    }
    say("ready");
    while (input_is_open()) {
        long count = syscall(SYS_getrandom, buffer, bytes, 0);
        CHECK(count > 0);
        for (size_t offset = count; offset < sizeof buffer; offset += 1024)
            CHECK(buffer[offset] == 0);
        memset(buffer, 0, count);
    }
}

static void trace_me(void)
{
    CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
    raise(SIGWINCH);
    say("went on");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {
        {"userfaultfd", userfaultfd},     {"hole-in-stack", hole_in_stack},
        {"size-limit", size_limit},       {"filter-on-flags", filter_on_flags},
        {"urgent-data", urgent_data},     {"stray-signals", stray_signals},
        {"late-sibling", late_sibling},   {"exec-chain", exec_chain},
        {"trace-me", trace_me},           {"reread", reread},
        {"write-once", write_once},       {"drain", drain},
        {"fallocate", reserve_memory},    {"stray-pointer", stray_pointer},
        {"paused-random", paused_random},
    };
    CHECK(argc == 2);
    FIND_NAMED(kinds, argv[1])->run();
    return 0;
}
