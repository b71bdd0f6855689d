/* Threads that sleep for good, under frames that are hard to size without the frame pointer. */
#include <alloca.h>
#include <signal.h>
#include <sys/epoll.h>

#include "tests/targets/target.h"

static int never_written[2];
static volatile size_t unknown_size = 3000;

KEEP_FRAME static void wait_for_events(void)
{
    struct epoll_event events[64];
    CHECK(epoll_wait(epoll_create1(0), events, COUNT_OF(events), -1) > 0);
}

KEEP_FRAME static int descend(int depth)
{
    return depth ? descend(depth - 1) + 1 : getpid();
}

/* Leaves return addresses where the next callee's unused locals will be. */
KEEP_FRAME static void *in_epoll(void *unused)
{
    descend(100);
    wait_for_events();
    return unused;
}

KEEP_FRAME static void *in_large_frame(void *unused)
{
    char buffer[100000];
    CHECK(read(never_written[0], buffer, sizeof buffer) > 0);
    return unused;
}

KEEP_FRAME static long with_nine_arguments(long a, long b, long c, long d, long e, long f, long g,
                                           long h, long i)
{
    return pause() + a + b + c + d + e + f + g + h + i;
}

KEEP_FRAME static void *under_pushed_arguments(void *unused)
{
    CHECK(with_nine_arguments(1, 2, 3, 4, 5, 6, 7, 8, 9) == 0);
    return unused;
}

KEEP_FRAME static void wait_with_alloca(void)
{
    CHECK(epoll_wait(epoll_create1(0), alloca(unknown_size), 1, -1) > 0);
}

KEEP_FRAME static void *under_alloca(void *unused)
{
    descend(100);
    wait_with_alloca();
    return unused;
}

/* Its caller called it through a pointer, so only a stop can show where its frame is. */
KEEP_FRAME static void *in_own_alloca(void *unused)
{
    CHECK(read(never_written[0], alloca(unknown_size), 1) > 0);
    return unused;
}

KEEP_FRAME static void *in_condition(void *unused)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_wait(&condition, &mutex) != 0);
    return unused;
}

KEEP_FRAME static void *in_sleep(void *unused)
{
    CHECK(nanosleep(&(struct timespec){.tv_sec = 100000}, NULL) == 0);
    return unused;
}

KEEP_FRAME static void sleeping_handler(int signal)
{
    CHECK(pause() == signal);
}

KEEP_FRAME static void *in_alternate_stack(void *unused)
{
    const size_t bytes = 1 << 16;
    CHECK(sigaltstack(&(stack_t){.ss_sp = malloc(bytes), .ss_size = bytes}, NULL) == 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = sleeping_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
    return unused;
}

int main(void)
{
    void *(*bodies[])(void *) = {in_epoll,     in_large_frame,    under_pushed_arguments,
                                 under_alloca, in_own_alloca,     in_condition,
                                 in_sleep,     in_alternate_stack};
    CHECK(pipe(never_written) == 0);
    for (size_t index = 0; index < COUNT_OF(bodies); index++)
        start_thread(bodies[index], NULL);
    say("ready");
    await_end_of_input();
    return 0;
}
