#include "sampler/target/watchdog/worker.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>

#include "lib/base/privileges.h"
#include "sampler/target/watchdog/hang_detector.h"

struct worker {
    void (*work)(void *context); /* NULL tells the thread to exit */
    void *context;
    GThread *thread;
    atomic_int tid;
    sem_t started, finished;
    struct wait_reason *reason;
    /* Only for the caller: */
    bool is_busy;
    struct hang_detector detector;
};

static void *run_worker(void *pointer)
{
    struct worker *worker = pointer;
    privileges_drop_for_renaming();
    worker->tid = gettid();
    wait_reason_adopt(worker->reason);
    while (TEMP_FAILURE_RETRY(sem_wait(&worker->started)) == 0 && worker->work) {
        worker->work(worker->context);
        sem_post(&worker->finished);
    }
    return NULL;
}

struct worker *worker_create(void (*work)(void *context), void *context)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){work, context, .reason = wait_reason_create()};
    sem_init(&worker->started, false, 0);
    sem_init(&worker->finished, false, 0);
    sigset_t blocked, original;
    sigfillset(&blocked);
    /* If the signal of a fault is blocked, the kernel kills the process without calling the
     * handler. */
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    worker->thread = g_thread_try_new("sf-unwinder", run_worker, worker, NULL);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return worker;
}

void worker_destroy(struct worker *worker)
{
    worker->work = NULL;
    sem_post(&worker->started);
    if (worker->thread)
        g_thread_join(worker->thread);
    sem_destroy(&worker->started);
    sem_destroy(&worker->finished);
    wait_reason_destroy(worker->reason);
    g_free(worker);
}

void worker_start(struct worker *worker)
{
    worker->detector = (struct hang_detector){0};
    worker->is_busy = worker->thread != NULL;
    if (worker->is_busy)
        sem_post(&worker->started);
    else
        worker->work(worker->context);
}

bool worker_await(struct worker *worker)
{
    int64_t end_ns = monotonic_ns() + HANG_CHECK_INTERVAL_NS;
    struct timespec deadline = {end_ns / NS_PER_S, end_ns % NS_PER_S};
    if (worker->is_busy)
        worker->is_busy =
            TEMP_FAILURE_RETRY(sem_clockwait(&worker->finished, CLOCK_MONOTONIC, &deadline)) != 0;
    return !worker->is_busy;
}

char *worker_blocked_on(struct worker *worker, int64_t *stalled_ns)
{
    pid_t tid = worker->tid;
    *stalled_ns =
        tid ? hang_detector_check(&worker->detector, wait_reason_waiter(worker->reason, tid)) : 0;
    return worker->detector.is_asleep ? hang_describe(worker->reason, tid) : NULL;
}
