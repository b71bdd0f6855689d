/* lifecycles WAY: threads and programs that come and go as fast as they can. WAY is
 *   churn       threads that exit at once
 *   exec        a thread other than the main one execs this program again, while others are busy
 *   leaderless  the main thread exits, and another goes on
 *   vfork       one thread is nearly always in vfork, while another works
 *   many        200 busy threads */
#include <sys/wait.h>

#include "tests/targets/target.h"

static char **arguments;

KEEP_FRAME static void *work(void *unused)
{
    while (input_is_open())
        spin(20000);
    return unused;
}

static void *exit_soon(void *unused)
{
    spin(2000);
    return unused;
}

static void *churn(void *unused)
{
    while (input_is_open())
        pthread_join(start_thread(exit_soon, NULL), NULL);
    return unused;
}

static void *exec_again(void *unused)
{
    if (input_is_open())
        CHECK(execl("/proc/thread-self/exe", arguments[0], arguments[1], "again", NULL) == 0);
    return unused;
}

/* Each child keeps its parent from stopping for as long as it lives. */
KEEP_FRAME static void *keep_vforking(void *unused)
{
    while (input_is_open()) {
        pid_t child = vfork();
        if (child == 0)
            _exit(usleep(2000));
        CHECK(waitpid(child, NULL, 0) == child);
    }
    return unused;
}

static const struct way {
    const char *name;
    void *(*first)(void *);
    unsigned count;
    void *(*last)(void *);
} ways[] = {
    {"churn", churn, 2, churn},        {"exec", work, 3, exec_again}, {"leaderless", work, 0, work},
    {"vfork", work, 1, keep_vforking}, {"many", work, 199, work},
};

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    const struct way *way = FIND_NAMED(ways, argv[1]);
    arguments = argv;
    if (argc == 2)
        say("ready");
    for (unsigned index = 0; index < way->count; index++)
        start_thread(way->first, NULL);
    pthread_t last = start_thread(way->last, NULL);
    if (way->count == 0)
        pthread_exit(NULL);
    pthread_join(last, NULL);
    printf("cpu %lld\n", (long long)now_us(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
