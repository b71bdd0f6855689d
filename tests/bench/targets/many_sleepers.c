/* So many threads, asleep in a few different places. */
#include <semaphore.h>

#include "tests/targets/target.h"

static pthread_barrier_t started;
static sem_t never_posted;

KEEP_FRAME static int descend(intptr_t depth)
{
    if (depth > 0)
        return descend(depth - 1) + 1;
    pthread_barrier_wait(&started);
    return sem_wait(&never_posted);
}

KEEP_FRAME static void *sleeper(void *depth)
{
    CHECK(descend((intptr_t)depth) < 0);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = atoi(argv[1]);
    sem_init(&never_posted, 0, 0);
    pthread_barrier_init(&started, NULL, count);
    for (intptr_t index = 1; index < count; index++)
        start_thread(sleeper, (void *)(index % 8));
    pthread_barrier_wait(&started);
    say("ready");
    await_end_of_input();
    return 0;
}
