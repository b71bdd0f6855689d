#include "sampler/target/watchdog/worker.h"

#include <glib.h>
#include <signal.h>
#include <stdatomic.h>

#include "sampler/target/watchdog/stall.h"
#include "sampler/target/watchdog/wait_note.h"

#include "lib/base/privileges.h"

struct worker {
    void (*work)(void *context);
    void *context;
    GThread *thread;
    atomic_int tid;
    struct wait_note *note;
    struct stall stall;
    GMutex mutex; /* for the rest */
    GCond changed;
    enum worker_state {
        WORKER_IDLE,
        WORKER_BUSY,
        WORKER_DISMISSED,
    } state;
};

static void set_state(struct worker *worker, enum worker_state state)
{
    g_mutex_lock(&worker->mutex);
    worker->state = state;
    g_mutex_unlock(&worker->mutex);
    g_cond_broadcast(&worker->changed);
}

static bool await_work(struct worker *worker)
{
    g_mutex_lock(&worker->mutex);
    while (worker->state == WORKER_IDLE)
        g_cond_wait(&worker->changed, &worker->mutex);
    bool has_work = worker->state == WORKER_BUSY;
    g_mutex_unlock(&worker->mutex);
    return has_work;
}

static void *run_worker(void *pointer)
{
    struct worker *worker = pointer;
    privileges_drop_for_renaming();
    worker->tid = gettid();
    wait_note_adopt(worker->note);
    while (await_work(worker)) {
        worker->work(worker->context);
        set_state(worker, WORKER_IDLE);
    }
    return NULL;
}

struct worker *worker_create(void (*work)(void *context), void *context)
{
    struct worker *worker = g_new(struct worker, 1);
    *worker = (struct worker){work, context, .note = wait_note_create()};
    g_mutex_init(&worker->mutex);
    g_cond_init(&worker->changed);
    sigset_t blocked, original;
    sigfillset(&blocked);
    /* A fault with its signal blocked would pass over the handler. */
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &original);
    worker->thread = g_thread_try_new("sf-unwinder", run_worker, worker, NULL);
    pthread_sigmask(SIG_SETMASK, &original, NULL);
    return worker;
}

void worker_destroy(struct worker *worker)
{
    set_state(worker, WORKER_DISMISSED);
    if (worker->thread)
        g_thread_join(worker->thread);
    g_cond_clear(&worker->changed);
    g_mutex_clear(&worker->mutex);
    wait_note_destroy(worker->note);
    g_free(worker);
}

void worker_start(struct worker *worker)
{
    worker->stall = (struct stall){0};
    if (worker->thread)
        set_state(worker, WORKER_BUSY);
    else
        worker->work(worker->context);
}

bool worker_await(struct worker *worker)
{
    int64_t deadline_us = g_get_monotonic_time() + STALL_LOOK_NS / NS_PER_US;
    g_mutex_lock(&worker->mutex);
    while (worker->state == WORKER_BUSY &&
           g_cond_wait_until(&worker->changed, &worker->mutex, deadline_us))
        continue;
    bool is_done = worker->state != WORKER_BUSY;
    g_mutex_unlock(&worker->mutex);
    return is_done;
}

char *worker_obstacle(struct worker *worker, int64_t *stalled_ns)
{
    pid_t tid = worker->tid;
    *stalled_ns = tid ? stall_measure(&worker->stall, wait_note_waiter(worker->note, tid)) : 0;
    return worker->stall.is_asleep ? wait_note_describe(worker->note, tid) : NULL;
}
