/* Spends nearly all of its time on the line that is marked as hot. */
#include "tests/targets/target.h"

static volatile unsigned sink;

KEEP_FRAME static void lukewarm(void)
{
    sink++;
}

static void (*volatile errand)(void) = lukewarm;

KEEP_FRAME static void churn(void)
{
    errand();
    __asm__ volatile("mov $100000, %%ecx\n1: dec %%ecx\njnz 1b" ::: "ecx", "cc"); /* hot */
    lukewarm();
}

int main(void)
{
    say("ready");
    while (input_is_open())
        for (int round = 0; round < 100; round++)
            churn();
    return 0;
}
