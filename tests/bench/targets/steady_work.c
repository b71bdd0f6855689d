/* $THREADS threads compute for ever. Each makes a write to nowhere after every equal piece of work,
 * so that the count of writes in /proc/PID/io tells how much has been done. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/bench/targets/work.h"

enum {
    STEPS_A_PIECE = 100000
};

static void *work(void *unused)
{
    for (int nothing = open("/dev/null", O_WRONLY); write(nothing, "", 1) == 1;)
        compute(STEPS_A_PIECE);
    return unused;
}

int main(void)
{
    for (long count = strtol(getenv("THREADS") ?: "1", NULL, 10); count > 1; count--)
        if (pthread_create(&(pthread_t){0}, NULL, work, NULL) != 0)
            errx(1, "cannot start a thread");
    puts("ready");
    fflush(stdout);
    return work(NULL) != NULL;
}
