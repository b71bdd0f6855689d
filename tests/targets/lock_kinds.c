/* Every kind of lock, each with a thread "own-KIND" asleep while holding it and a thread "for-KIND"
 * waiting for it. One lock changes hands, under its waiter, on a byte of input. */
#include <linux/futex.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>

#include "tests/targets/target.h"

static pthread_mutex_t plain_lock, recursive_lock, checked_lock, inheriting_lock, robust_lock,
    timed_lock;
static pthread_mutex_t forged_lock, passed_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written_lock = PTHREAD_RWLOCK_INITIALIZER,
                        read_lock = PTHREAD_RWLOCK_INITIALIZER;
static struct {
    char entries[256];
    pthread_mutex_t lock;
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};
static sem_t held;

struct role {
    const char *name;
    int (*take)(void *lock);
    void *lock;
};

static int take_mutex(void *lock)
{
    return pthread_mutex_lock(lock);
}

static int take_in_time(void *lock)
{
    return pthread_mutex_timedlock(lock, &(struct timespec){.tv_sec = time(NULL) + 3600});
}

static int take_to_write(void *lock)
{
    return pthread_rwlock_wrlock(lock);
}

static int take_to_read(void *lock)
{
    return pthread_rwlock_rdlock(lock);
}

/* Holds it as far as the memory says, but under an id that no thread of this process has. */
static int forge_owner(void *lock)
{
    int result = pthread_mutex_lock(lock);
    ((pthread_mutex_t *)lock)->__data.__owner = getppid() ?: 99999;
    return result;
}

/* Takes over the lock as a thread that barges in does, without the waiter's ever waking. */
static int take_over(void *lock)
{
    ((pthread_mutex_t *)lock)->__data.__owner = gettid();
    return 0;
}

/* A lock of another make, with what looks like a mutex's owner beside it. */
static int wait_on_lookalike(void *unused)
{
    static uint32_t lookalike_lock[10] = {2, 0, 0, 1};
    lookalike_lock[2] = getpid();
    return unused || syscall(SYS_futex, lookalike_lock, FUTEX_WAIT_BITSET_PRIVATE, 2, NULL, NULL,
                             FUTEX_BITSET_MATCH_ANY);
}

KEEP_FRAME static void dawdle(void)
{
    sem_post(&held);
    for (;;)
        pause();
}

KEEP_FRAME static void *play(void *argument)
{
    const struct role *role = argument;
    pthread_setname_np(pthread_self(), role->name);
    CHECK(role->take(role->lock) == 0);
    dawdle();
    return NULL;
}

static void ignore(int signal_number)
{
    (void)signal_number;
}

static void prepare(pthread_mutex_t *lock, int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    CHECK(set(&attributes, value) == 0 && pthread_mutex_init(lock, &attributes) == 0);
}

int main(void)
{
    static pthread_mutex_t *heap_lock;
    heap_lock = calloc(1, sizeof(pthread_mutex_t));
    prepare(&recursive_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    prepare(&checked_lock, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    prepare(&inheriting_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    prepare(&robust_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    sem_init(&held, 0, 0);
    signal(SIGUSR1, ignore);
    pthread_t first_owner = 0;
    struct role roles[] = {
        {"own-plain", take_mutex, &plain_lock},
        {"for-plain", take_mutex, &plain_lock},
        {"own-recursive", take_mutex, &recursive_lock},
        {"for-recursive", take_mutex, &recursive_lock},
        {"own-checked", take_mutex, &checked_lock},
        {"for-checked", take_mutex, &checked_lock},
        {"own-inheriting", take_mutex, &inheriting_lock},
        {"for-inheriting", take_mutex, &inheriting_lock},
        {"own-robust", take_mutex, &robust_lock},
        {"for-robust", take_mutex, &robust_lock},
        {"own-timed", take_mutex, &timed_lock},
        {"for-timed", take_in_time, &timed_lock},
        {"own-member", take_mutex, &cache.lock},
        {"for-member", take_mutex, &cache.lock},
        {"own-heap", take_mutex, heap_lock},
        {"for-heap", take_mutex, heap_lock},
        {"own-written", take_to_write, &written_lock},
        {"for-reading", take_to_read, &written_lock},
        {"for-writing", take_to_write, &written_lock},
        {"own-read", take_to_read, &read_lock},
        {"for-read", take_to_write, &read_lock},
        {"own-forged", forge_owner, &forged_lock},
        {"for-forged", take_mutex, &forged_lock},
        {"own-passed", take_mutex, &passed_lock},
        {"for-passed", take_mutex, &passed_lock},
        {"for-lookalike", wait_on_lookalike, NULL},
    };
    for (size_t index = 0; index < COUNT_OF(roles); index++) {
        pthread_t thread = start_thread(play, &roles[index]);
        first_owner = strcmp(roles[index].name, "own-passed") == 0 ? thread : first_owner;
        if (roles[index].name[0] == 'o')
            sem_wait(&held);
    }
    printf("heap lock %p\n", (void *)heap_lock);
    say("ready");
    while (getchar() != EOF) {
        start_thread(play, &(struct role){"own-next", take_over, &passed_lock});
        sem_wait(&held);
        pthread_kill(first_owner, SIGUSR1); /* a real one would have run, to let go */
        say("passed");
    }
    _exit(0);
}
