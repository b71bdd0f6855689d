/* Alternates a serial phase with a parallel one in which each thread does as much work as the
 * serial phase has. The argument is the number of rounds. */
#include "tests/targets/target.h"

enum {
    PHASE_US = 100000,
    STEPS_BETWEEN_READINGS = 200000,
};

/* A macro, so that the time is the caller's own and not that of an inlined call. */
#define WORK_FOR_A_PHASE()                                                                         \
    for (int64_t end_us = now_us(CLOCK_THREAD_CPUTIME_ID) + PHASE_US;                              \
         now_us(CLOCK_THREAD_CPUTIME_ID) < end_us;)                                                \
        for (volatile unsigned step = 0; step < STEPS_BETWEEN_READINGS; step++)                    \
    continue

KEEP_FRAME static void prepare(void)
{
    WORK_FOR_A_PHASE();
}

KEEP_FRAME static void compute(void)
{
    WORK_FOR_A_PHASE();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    /* The other threads exist, and wait, from here on. */
#pragma omp parallel
    spin(1);
    for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
        prepare();
#pragma omp parallel
        compute();
    }
    return 0;
}
