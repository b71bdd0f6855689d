/* COUNT threads that never sleep. At an "f" in the input one of them forks a child that works, and
 * at an "s" one of them falls asleep. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "tests/targets/target.h"

static atomic_int request;

KEEP_FRAME static void work_in_child(void)
{
    for (;;)
        spin(1000000);
}

KEEP_FRAME static void fall_asleep(void)
{
    pause();
}

KEEP_FRAME static void *work(void *unused)
{
    for (;;) {
        spin(100000);
        int taken = atomic_exchange(&request, 0);
        if (taken == 'f' && fork() == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
            work_in_child();
        if (taken == 's')
            fall_asleep();
    }
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (int count = atoi(argv[1]); count > 0; count--)
        start_thread(work, NULL);
    say("ready");
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;)
        request = byte;
    _exit(0);
}
