/* Works under a frame of 32 KiB, so that each of its samples is a little larger than that. */
#include "tests/targets/target.h"

KEEP_FRAME static void work(void)
{
    volatile char frame[32 << 10];
    frame[0] = 1;
    say("ready");
    while (frame[0] && input_is_open())
        spin(1000000);
}

int main(void)
{
    work();
    return 0;
}
