/* many_sleepers COUNT [BUSY]: so many threads, asleep on short stacks. With BUSY, one more that
 * works is created after that many of them. */
#include <semaphore.h>

#include "tests/targets/target.h"

static sem_t never_posted;

KEEP_FRAME static void *sleeper(void *unused)
{
    CHECK(sem_wait(&never_posted) < 0);
    return unused;
}

KEEP_FRAME static void *worker(void *unused)
{
    for (;;)
        spin(1000000);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    sem_init(&never_posted, 0, 0);
    for (int count = 1; count <= atoi(argv[1]); count++) {
        if (count > 1)
            CHECK(pthread_create(&(pthread_t){0}, &attributes, sleeper, NULL) == 0);
        if (argc > 2 && count == atoi(argv[2]))
            start_thread(worker, NULL);
    }
    say("ready");
    await_end_of_input();
    return 0;
}
