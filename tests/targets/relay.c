/* Runs COUNT threads, one after the other, each for MICROSECONDS of CPU time, and prints its total.
 */
#include "tests/targets/target.h"

static int64_t leg_us;

KEEP_FRAME static void *run_leg(void *unused)
{
    pthread_setname_np(pthread_self(), "runner");
    burn(leg_us);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    leg_us = atoi(argv[2]);
    for (int leg = atoi(argv[1]); leg > 0; leg--)
        pthread_join(start_thread(run_leg, NULL), NULL);
    printf("cpu %lld\n", (long long)now_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
