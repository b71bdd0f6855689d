/* Spends 60, 30 and 10 percent of its CPU time in three functions, and prints its total in
 * microseconds. With an argument it ends by itself, after that many milliseconds of CPU time. */
#include "tests/targets/target.h"

KEEP_FRAME static void sixty(void)
{
    burn(6000);
}

KEEP_FRAME static void thirty(void)
{
    burn(3000);
}

KEEP_FRAME static void ten(void)
{
    burn(1000);
}

int main(int argc, char **argv)
{
    say("ready");
    int64_t limit_us = argc > 1 ? atoi(argv[1]) * 1000 : 0;
    while (limit_us ? now_us(CLOCK_PROCESS_CPUTIME_ID) < limit_us : input_is_open()) {
        sixty();
        thirty();
        ten();
    }
    printf("cpu %lld\n", (long long)now_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
