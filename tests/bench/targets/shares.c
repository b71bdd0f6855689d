/* Spends 60, 30 and 10% of its time in three functions, and prints the milliseconds of each. */
#include <stdio.h>

#include "tests/bench/targets/work.h"

#define CYCLE_NS (7 * NS_PER_MS)

OWN_FRAME static void sixty_percent(uint64_t cycle_steps)
{
    compute(cycle_steps * 60 / 100);
}

OWN_FRAME static void thirty_percent(uint64_t cycle_steps)
{
    compute(cycle_steps * 30 / 100);
}

OWN_FRAME static void ten_percent(uint64_t cycle_steps)
{
    compute(cycle_steps * 10 / 100);
}

static int64_t cpu_ns_of(void (*function)(uint64_t), uint64_t cycle_steps)
{
    int64_t start_ns = thread_cpu_ns();
    function(cycle_steps);
    return thread_cpu_ns() - start_ns;
}

int main(int argc, char **argv)
{
    int64_t duration_ns = duration_argument_ns(argc, argv);
    uint64_t cycle_steps = steps_taking(CYCLE_NS);
    int64_t sixty_ns = 0, thirty_ns = 0, ten_ns = 0;
    while (thread_cpu_ns() < duration_ns) {
        sixty_ns += cpu_ns_of(sixty_percent, cycle_steps);
        thirty_ns += cpu_ns_of(thirty_percent, cycle_steps);
        ten_ns += cpu_ns_of(ten_percent, cycle_steps);
    }
    printf("sixty_percent %f\nthirty_percent %f\nten_percent %f\ntotal %f\n",
           milliseconds(sixty_ns), milliseconds(thirty_ns), milliseconds(ten_ns),
           milliseconds(thread_cpu_ns()));
    return 0;
}
