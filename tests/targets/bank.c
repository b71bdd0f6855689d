/* A lock-bound program. "hog" keeps ledger_lock while it rebuilds an index, three tellers wait for
 * it, and a pool of six has nothing to do. It runs for MILLISECONDS, or until its input closes. */
#include <stdatomic.h>

#include "tests/targets/target.h"

enum {
    TELLERS = 3,
    POOL_THREADS = 6
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static atomic_bool closing;

KEEP_FRAME static void rebuild_index(void)
{
    burn(40000);
}

KEEP_FRAME static void *run_hog(void *unused)
{
    pthread_setname_np(pthread_self(), "hog");
    while (!closing) {
        pthread_mutex_lock(&ledger_lock);
        rebuild_index();
        pthread_mutex_unlock(&ledger_lock);
        usleep(2000);
    }
    return unused;
}

KEEP_FRAME static void post_entry(void)
{
    pthread_mutex_lock(&ledger_lock);
    spin(2000);
    pthread_mutex_unlock(&ledger_lock);
}

KEEP_FRAME static void check_signature(void)
{
    burn(300);
}

KEEP_FRAME static void *run_teller(void *unused)
{
    pthread_setname_np(pthread_self(), "teller");
    while (!closing) {
        check_signature();
        post_entry();
    }
    return unused;
}

KEEP_FRAME static void *await_work(void *unused)
{
    pthread_setname_np(pthread_self(), "pool");
    pthread_mutex_lock(&queue_lock);
    while (!closing)
        pthread_cond_wait(&work_arrived, &queue_lock);
    pthread_mutex_unlock(&queue_lock);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[1 + TELLERS + POOL_THREADS];
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        threads[index] = start_thread(index == 0         ? run_hog
                                      : index <= TELLERS ? run_teller
                                                         : await_work,
                                      NULL);
    say("ready");
    if (argc > 1)
        usleep(atoi(argv[1]) * 1000);
    else
        await_end_of_input();
    pthread_mutex_lock(&queue_lock);
    closing = true;
    pthread_cond_broadcast(&work_arrived);
    pthread_mutex_unlock(&queue_lock);
    for (size_t index = 0; index < COUNT_OF(threads); index++)
        pthread_join(threads[index], NULL);
    return 0;
}
