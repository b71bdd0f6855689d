/* Works for 300 µs and waits for 1 ms in turn, and prints the milliseconds of CPU time it used. */
#include <stdio.h>
#include <sys/epoll.h>

#include "tests/targets/work.h"

#define WORK_NS (300 * NS_PER_US)

enum {
    WAIT_MS = 1,
};

OWN_FRAME static void handle_event(uint64_t steps)
{
    compute(steps);
}

int main(int argc, char **argv)
{
    int64_t end_ns = monotonic_ns() + duration_argument_ns(argc, argv);
    uint64_t steps = steps_taking(WORK_NS);
    int events = epoll_create1(0);
    int64_t work_ns = 0;
    while (monotonic_ns() < end_ns) {
        int64_t start_ns = thread_cpu_ns();
        handle_event(steps);
        work_ns += thread_cpu_ns() - start_ns;
        struct epoll_event event;
        if (epoll_wait(events, &event, 1, WAIT_MS) != 0)
            err(1, "epoll_wait");
    }
    printf("work %f\ntotal %f\n", milliseconds(work_ns), milliseconds(thread_cpu_ns()));
    return 0;
}
