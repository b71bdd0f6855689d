/* So many threads, asleep on short stacks. */
#include <semaphore.h>

#include "tests/targets/target.h"

static sem_t never_posted;

KEEP_FRAME static void *sleeper(void *unused)
{
    CHECK(sem_wait(&never_posted) < 0);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    sem_init(&never_posted, 0, 0);
    for (int count = atoi(argv[1]); count > 1; count--)
        start_thread(sleeper, NULL);
    say("ready");
    await_end_of_input();
    return 0;
}
