/* Spends nearly all of its time on the line that is marked as hot. */
#include "tests/targets/target.h"

#ifdef __aarch64__
#define COUNT_DOWN "1: subs %0, %0, 1\nb.ne 1b"
#else
#define COUNT_DOWN "1: dec %0\njnz 1b"
#endif

static volatile unsigned sink;

KEEP_FRAME static void lukewarm(void)
{
    sink++;
}

static void (*volatile errand)(void) = lukewarm;

KEEP_FRAME static void churn(void)
{
    errand();
    unsigned long rounds = 100000;
    __asm__ volatile(COUNT_DOWN : "+r"(rounds) : : "cc"); /* hot */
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
