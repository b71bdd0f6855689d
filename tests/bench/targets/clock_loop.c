/* COUNT threads read the clock for ever at the bottom of a deep stack, and add up the time in which
 * they got to do so. Interrupts and the hypervisor leave gaps too, but no context switch. */
#include "tests/bench/targets/clock_loop.h"

#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "tests/targets/work.h"

enum {
    DEPTH = 36, /* from the outermost frame to the loop */
    FRAME_BYTES = 200,
    SHORTEST_GAP_NS = 1000,
};

static pthread_barrier_t all_deep;

static long context_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

OWN_FRAME static void watch_clock(struct clock_counters *counters)
{
    if (pthread_barrier_wait(&all_deep) != 0) {
        puts("ready");
        fflush(stdout);
    }
    long switches = context_switches();
    for (int64_t before_ns = monotonic_ns(), now_ns; before_ns > 0; before_ns = now_ns) {
        now_ns = monotonic_ns();
        if (now_ns - before_ns < SHORTEST_GAP_NS) {
            counters->worked_ns += now_ns - before_ns;
            continue;
        }
        long earlier_switches = switches;
        switches = context_switches();
        now_ns = monotonic_ns();
        if (switches != earlier_switches)
            counters->lost_ns += now_ns - before_ns;
    }
}

OWN_FRAME static void *descend(void *counters)
{
    static __thread void *frames[DEPTH];
    char locals[FRAME_BYTES];
    if (backtrace(frames, DEPTH) < DEPTH - 1)
        descend(counters);
    else
        watch_clock(counters);
    __asm__ volatile("" : : "r"(locals));
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_CLOCK_THREADS)
        errx(2, "usage: clock_loop COUNT");
    const size_t bytes = MAX_CLOCK_THREADS * sizeof(struct clock_counters);
    unlink(COUNTERS_FILE);
    /* Stores to a file on a disk would fault after each writeback. */
    int memory = memfd_create(COUNTERS_FILE, 0);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), memory);
    struct clock_counters *counters =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (counters == MAP_FAILED || ftruncate(memory, bytes) != 0 ||
        symlink(path, COUNTERS_FILE) != 0)
        err(1, "cannot share the counters");
    pthread_barrier_init(&all_deep, NULL, count);
    while (--count > 0)
        if (pthread_create(&(pthread_t){0}, NULL, descend, &counters[count]) != 0)
            errx(1, "cannot start a thread");
    return descend(counters) != NULL;
}
