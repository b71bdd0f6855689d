/* Threads that sleep in a function that calls no other. On AArch64 its return address is then only
 * in a register. Most wait in epoll, where no stop is allowed. The main thread reads its input. */
#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "tests/targets/target.h"

static int nothing;
static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER;
static struct epoll_event event;

#define WAIT(timeout_ms) syscall(SYS_epoll_pwait, nothing, &event, 1, timeout_ms, NULL, 0L)

KEEP_FRAME static void called(int timeout_ms)
{
    CHECK(WAIT(timeout_ms) == 0);
}

KEEP_FRAME static void *directly(void *unused)
{
    called(-1);
    return unused;
}

KEEP_FRAME static void *in_thread_function(void *unused)
{
    CHECK(WAIT(-1) == 0);
    return unused;
}

__attribute__((noinline)) static void only_jumps(void)
{
    called(-1);
}

KEEP_FRAME static void *after_tail_call(void *unused)
{
    only_jumps();
    return unused;
}

KEEP_FRAME static void has_two_calls(void)
{
    CHECK(WAIT(0) == 0);
    CHECK(WAIT(-1) == 0);
}

KEEP_FRAME static void *in_second_call(void *unused)
{
    has_two_calls();
    return unused;
}

KEEP_FRAME static void descend(int depth) // NOLINT(misc-no-recursion)
{
    called(0);
    if (depth > 0)
        descend(depth - 1);
}

KEEP_FRAME static void has_unused_locals(void)
{
    struct epoll_event events[32];
    CHECK(syscall(SYS_epoll_pwait, nothing, events, COUNT_OF(events), -1, NULL, 0L) == 0);
}

KEEP_FRAME static void *over_stale_frames(void *unused)
{
    descend(4);
    has_unused_locals();
    return unused;
}

KEEP_FRAME static void *for_mutex(void *unused)
{
    CHECK(pthread_mutex_lock(&held) != 0);
    return unused;
}

/* These two have equal frames, and nothing on the stack tells which is running. */
KEEP_FRAME static void first_task(void)
{
    CHECK(syscall(SYS_futex, &nothing, FUTEX_WAIT_PRIVATE, nothing + 1, NULL) != 0);
}

KEEP_FRAME static void second_task(void)
{
    CHECK(syscall(SYS_futex, &nothing, FUTEX_WAIT_PRIVATE, nothing, NULL) != 0);
}

KEEP_FRAME static void *by_pointer(void *unused)
{
    void (*volatile tasks[])(void) = {first_task, second_task};
    for (size_t index = 0; index < COUNT_OF(tasks); index++)
        tasks[index]();
    return unused;
}

KEEP_FRAME static void task_in_epoll(void)
{
    CHECK(WAIT(-1) == 0);
}

/* No stop may tell it here, so on AArch64 the stack is truncated. */
KEEP_FRAME static void *by_pointer_in_epoll(void *unused)
{
    void (*volatile task)(void) = task_in_epoll;
    task();
    return unused;
}

int main(void)
{
    static void *(*const bodies[])(void *) = {directly,       in_thread_function, after_tail_call,
                                              in_second_call, over_stale_frames,  for_mutex,
                                              by_pointer,     by_pointer_in_epoll};
    nothing = epoll_create1(0);
    pthread_mutex_lock(&held);
    for (size_t index = 0; index < COUNT_OF(bodies); index++)
        start_thread(bodies[index], NULL);
    say("ready");
    for (char byte; syscall(SYS_read, STDIN_FILENO, &byte, 1L) > 0;)
        continue;
    return 0;
}
