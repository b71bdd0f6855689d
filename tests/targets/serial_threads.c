/* Runs COUNT threads, one after the other, each for MICROSECONDS of CPU time, and prints its total.
 */
#include "tests/targets/target.h"

static int64_t each_us;

KEEP_FRAME static void *run_one(void *unused)
{
    pthread_setname_np(pthread_self(), "runner");
    burn(each_us);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    each_us = atoi(argv[2]);
    for (int left = atoi(argv[1]); left > 0; left--)
        pthread_join(start_thread(run_one, NULL), NULL);
    printf("cpu %lld\n", (long long)now_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
