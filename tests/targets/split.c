/* Spends 60, 30 and 10 percent of its CPU time in three functions, and prints its total in
 * microseconds. With a number it ends by itself, after that many milliseconds of CPU time. With
 * "irregular" its rounds vary in length, so that no pattern of ticks can keep step with them. */
#include "tests/targets/target.h"

static int64_t tenth_us = 1000;

KEEP_FRAME static void sixty(void)
{
    burn(6 * tenth_us);
}

KEEP_FRAME static void thirty(void)
{
    burn(3 * tenth_us);
}

KEEP_FRAME static void ten(void)
{
    burn(tenth_us);
}

int main(int argc, char **argv)
{
    say("ready");
    int64_t limit_us = argc > 1 ? atoi(argv[1]) * 1000 : 0;
    bool is_irregular = argc > 1 && strcmp(argv[1], "irregular") == 0;
    while (limit_us ? now_us(CLOCK_PROCESS_CPUTIME_ID) < limit_us : input_is_open()) {
        if (is_irregular)
            tenth_us = 500 + random() % 1000;
        sixty();
        thirty();
        ten();
    }
    printf("cpu %lld\n", (long long)now_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
