/* COUNT threads that sleep, and with "busy" one that works. At each byte of input another sleeper
 * wakes, works for 300 ms, and goes to sleep elsewhere. At an "n" a new thread does so. */
#include <semaphore.h>

#include "tests/targets/target.h"

static sem_t calls;

KEEP_FRAME static void sleep_at_first(void)
{
    sem_wait(&calls);
}

KEEP_FRAME static void work_when_called(void)
{
    burn(300000);
}

KEEP_FRAME static void sleep_at_last(void)
{
    say("done");
    pause();
}

static void *run_sleeper(void *unused)
{
    sleep_at_first();
    work_when_called();
    sleep_at_last();
    return unused;
}

static void *run_newborn(void *unused)
{
    work_when_called();
    sleep_at_last();
    return unused;
}

KEEP_FRAME static void *run_busy(void *unused)
{
    for (;;)
        spin(1000000);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    sem_init(&calls, 0, 0);
    for (int count = atoi(argv[1]); count > 0; count--)
        CHECK(pthread_create(&(pthread_t){0}, &attributes, run_sleeper, NULL) == 0);
    if (argc > 2)
        start_thread(run_busy, NULL);
    say("ready");
    for (int byte; (byte = getchar()) != EOF;)
        if (byte == 'n')
            start_thread(run_newborn, NULL);
        else
            sem_post(&calls);
    _exit(0);
}
