/* $THREADS threads read the clock in a loop. It prints how long they got to do so in all: the time
 * between readings, less every gap in which something else had the core. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "tests/bench/targets/work.h"

enum {
    SHORTEST_GAP_NS = 1000,
    MAX_THREADS = 1000,
};

static const int64_t SETTLING_NS = 300 * NS_PER_MS;

static int64_t start_ns, end_ns;
static _Atomic int64_t worked_ns;

static void *watch_clock(void *unused)
{
    int64_t own_ns = 0;
    for (int64_t before_ns = monotonic_ns(), now_ns; before_ns < end_ns; before_ns = now_ns) {
        now_ns = monotonic_ns();
        if (now_ns - before_ns < SHORTEST_GAP_NS && before_ns > start_ns)
            own_ns += now_ns - before_ns;
    }
    worked_ns += own_ns;
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[MAX_THREADS];
    long count = strtol(getenv("THREADS") ?: "1", NULL, 10);
    start_ns = monotonic_ns() + SETTLING_NS;
    end_ns = start_ns + duration_argument_ns(argc, argv);
    for (long index = 0; index < count; index++)
        if (index == MAX_THREADS || pthread_create(&threads[index], NULL, watch_clock, NULL) != 0)
            errx(1, "cannot start %ld threads", count);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    printf("worked %f\n", milliseconds(worked_ns));
    return 0;
}
