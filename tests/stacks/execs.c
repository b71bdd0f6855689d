/* Built twice, with the same code at the same addresses, the two programs exec each other. Each has
 * its own name for the function that works, and its own depth of recursion. */
#include "tests/targets/target.h"

#ifndef NAME
#define NAME alpha
#define DEPTH 1
#endif

static volatile unsigned depth = DEPTH;

KEEP_FRAME static void NAME(unsigned remaining)
{
    if (remaining > 1)
        NAME(remaining - 1);
    else
        burn(20000);
}

/* The arguments are the other program, and how many turns are left. */
int main(int argc, char **argv)
{
    CHECK(argc == 3);
    say("ready");
    NAME(depth);
    char turns[16];
    snprintf(turns, sizeof turns, "%d", atoi(argv[2]) - 1);
    if (atoi(turns) > 0)
        execl(argv[1], argv[1], argv[0], turns, NULL);
    return 1;
}
