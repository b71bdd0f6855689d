/* Alternates a serial phase with a parallel one in which each thread does as much work as the
 * serial phase has. The argument is the number of rounds. */
#include "tests/targets/target.h"

enum {
    PHASE_US = 150000
};

KEEP_FRAME static void prepare(void)
{
    burn(PHASE_US);
}

KEEP_FRAME static void compute(void)
{
    burn(PHASE_US);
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
