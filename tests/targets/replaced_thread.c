/* A thread "first" exits on a byte of input, and on the next byte a thread "second" starts. */
#include "tests/targets/target.h"

static void *run_first(void *unused)
{
    pthread_setname_np(pthread_self(), "first");
    printf("thread %d\n", gettid());
    say("ready");
    getchar();
    return unused;
}

static void *run_second(void *unused)
{
    pthread_setname_np(pthread_self(), "second");
    await_end_of_input();
    return unused;
}

int main(void)
{
    pthread_join(start_thread(run_first, NULL), NULL);
    getchar();
    pthread_join(start_thread(run_second, NULL), NULL);
    return 0;
}
