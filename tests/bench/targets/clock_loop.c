/* Reads the clock in a loop at the bottom of a deep stack, and prints the median of the gaps in
 * which it was stopped. The loop never sleeps, so only a stop counts as a voluntary context switch:
 * interrupts, preemption and the hypervisor leave gaps too, but no such switch. */
#include <execinfo.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tests/bench/targets/work.h"

enum {
    DEPTH = 36, /* from _start to the loop */
    FRAME_BYTES = 200,
    SHORTEST_GAP_NS = 1000,
    MAX_STOPS = 4096,
};

static int64_t pauses_ns[MAX_STOPS];

static long voluntary_switches(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

OWN_FRAME static unsigned watch_clock(int64_t duration_ns)
{
    puts("ready");
    fflush(stdout);
    unsigned stops = 0;
    long switches = voluntary_switches();
    int64_t before_ns = monotonic_ns();
    for (int64_t end_ns = before_ns + duration_ns; before_ns < end_ns;) {
        int64_t now_ns = monotonic_ns(), gap_ns = now_ns - before_ns;
        before_ns = now_ns;
        if (gap_ns < SHORTEST_GAP_NS)
            continue;
        long earlier_switches = switches;
        switches = voluntary_switches();
        if (switches != earlier_switches && stops < MAX_STOPS)
            pauses_ns[stops++] = gap_ns;
    }
    return stops;
}

OWN_FRAME static unsigned descend(int64_t duration_ns)
{
    static void *frames[DEPTH];
    char locals[FRAME_BYTES];
    unsigned stops =
        backtrace(frames, DEPTH) < DEPTH - 1 ? descend(duration_ns) : watch_clock(duration_ns);
    __asm__ volatile("" : : "r"(locals));
    return stops;
}

int main(int argc, char **argv)
{
    unsigned stops = descend(duration_argument_ns(argc, argv));
    printf("stops %u\nmedian_ns %jd\n", stops, (intmax_t)median_ns(pauses_ns, stops));
    return 0;
}
