/* Calls that are inlined two deep, for tests of names and lines. */
#include <stdlib.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inner(unsigned value)
{
    for (unsigned round = 0; round < 1000; round++)
        sink = sink * 31 + value;
}

static inline __attribute__((always_inline)) void middle(unsigned value)
{
    inner(value);
    if (sink % 7 == 0)
        inner(value + 1);
}

void outer(unsigned rounds);

__attribute__((noinline)) void outer(unsigned rounds)
{
    while (rounds-- > 0)
        middle(rounds);
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? strtoul(argv[1], NULL, 10) : 1);
    return 0;
}
