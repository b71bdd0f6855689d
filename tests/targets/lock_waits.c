/* Threads that wait for each other, in the way that the argument names. Once it is ready, the only
 * place where one of them can fall asleep is its last wait. */
#include <sched.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "tests/targets/target.h"

static pthread_mutex_t apples = PTHREAD_MUTEX_INITIALIZER, pears = PTHREAD_MUTEX_INITIALIZER,
                       plums = PTHREAD_MUTEX_INITIALIZER, inherited;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_t threads[8];
static atomic_int arrived;
static atomic_bool all_arrived, rebuilding;

struct role {
    const char *name;
    void (*hold)(void *lock);
    void *held;
    void (*wait)(void *lock);
    void *wanted;
};

KEEP_FRAME static void take_mutex(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
}

KEEP_FRAME static void take_in_time(void *mutex)
{
    CHECK(pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 100000, 0}) == 0);
}

KEEP_FRAME static void take_to_write(void *lock)
{
    CHECK(pthread_rwlock_wrlock(lock) == 0);
}

KEEP_FRAME static void take_to_read(void *lock)
{
    CHECK(pthread_rwlock_rdlock(lock) == 0);
}

KEEP_FRAME static void join(void *thread)
{
    CHECK(pthread_join(*(pthread_t *)thread, NULL) == 0);
}

KEEP_FRAME static void join_in_time(void *thread)
{
    struct timespec limit = {time(NULL) + 100000, 0};
    CHECK(pthread_timedjoin_np(*(pthread_t *)thread, NULL, &limit) == 0);
}

KEEP_FRAME static void rebuild_index(void *unused __attribute__((unused)))
{
    for (rebuilding = true;;)
        spin(1000000);
}

/* Always in one order, so it never deadlocks. */
KEEP_FRAME static void pass_locks(void *inner)
{
    for (unsigned round = 0;; round++) {
        pthread_mutex_t *outer = round % 2 ? &apples : &pears;
        take_mutex(outer);
        take_mutex(inner);
        spin(2000);
        sched_yield();
        pthread_mutex_unlock(inner);
        pthread_mutex_unlock(outer);
    }
}

/* These two meet in a cycle again and again, and each time one backs off. */
KEEP_FRAME static void back_off(void *first)
{
    for (pthread_mutex_t *second = first == &apples ? &pears : &apples;;) {
        take_mutex(first);
        usleep(100);
        int64_t until_us = now_us(CLOCK_REALTIME) + 30000;
        struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        if (pthread_mutex_timedlock(second, &until) == 0)
            pthread_mutex_unlock(second);
        pthread_mutex_unlock(first);
    }
}

KEEP_FRAME static int descend(int depth)
{
    volatile char padding[1000];
    padding[0] = 1;
    return (depth ? descend(depth - 1) : pause()) + padding[0];
}

KEEP_FRAME static void fiber_main(void)
{
    descend(700);
}

/* Nothing marks the top of this stack, and it takes the largest copy. */
KEEP_FRAME static void sleep_in_fiber(void *unused __attribute__((unused)))
{
    static char stack[1 << 20];
    static ucontext_t fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, fiber_main, 0);
    setcontext(&fiber);
}

#define HOLDS(mutex) take_mutex, &(mutex)
#define WANTS(mutex) take_mutex, &(mutex)
#define HOLDS_NOTHING NULL, NULL
#define PASSER(inner)                                                                              \
    {                                                                                              \
        "passer", HOLDS_NOTHING, pass_locks, &(inner)                                              \
    }

static const struct scenario {
    const char *name;
    struct role roles[COUNT_OF(threads)];
} scenarios[] = {
    {"pair",
     {{"ann", HOLDS(apples), WANTS(pears)},
      {"bob", HOLDS(pears), WANTS(apples)},
      {"late", HOLDS_NOTHING, WANTS(pears)}}},
    {"three",
     {{"ann", HOLDS(apples), WANTS(pears)},
      {"bob", HOLDS(pears), WANTS(plums)},
      {"cat", HOLDS(plums), WANTS(apples)}}},
    {"self", {{"ann", HOLDS(apples), WANTS(apples)}}},
    {"reader",
     {{"ann", take_to_write, &catalog, WANTS(apples)},
      {"bob", HOLDS(apples), take_to_read, &catalog}}},
    {"writer",
     {{"ann", take_to_write, &catalog, WANTS(apples)},
      {"bob", HOLDS(apples), take_to_write, &catalog}}},
    {"join", {{"ann", HOLDS(apples), join, &threads[1]}, {"bob", HOLDS_NOTHING, WANTS(apples)}}},
    {"timed", {{"ann", HOLDS(apples), WANTS(pears)}, {"bob", HOLDS(pears), take_in_time, &apples}}},
    {"timed_join",
     {{"ann", HOLDS(apples), join_in_time, &threads[1]}, {"bob", HOLDS_NOTHING, WANTS(apples)}}},
    {"hog",
     {{"teller", HOLDS_NOTHING, WANTS(apples)},
      {"teller", HOLDS_NOTHING, WANTS(apples)},
      {"hog", HOLDS(apples), rebuild_index, NULL}}},
    {"passing", {PASSER(plums), PASSER(plums), PASSER(plums), PASSER(plums)}},
    {"inheriting", {PASSER(inherited), PASSER(inherited), PASSER(inherited), PASSER(inherited)}},
    {"backing_off",
     {{"ann", HOLDS_NOTHING, back_off, &apples}, {"bob", HOLDS_NOTHING, back_off, &pears}}},
    {"busy_main", {{"fiber", HOLDS_NOTHING, sleep_in_fiber, NULL}}},
    {"fiber", {{"fiber", HOLDS_NOTHING, sleep_in_fiber, NULL}}},
};

KEEP_FRAME static void *run_role(void *argument)
{
    const struct role *role = argument;
    pthread_setname_np(pthread_self(), role->name);
    if (role->hold)
        role->hold(role->held);
    arrived++;
    while (!all_arrived)
        sched_yield();
    role->wait(role->wanted);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    const struct scenario *scenario = FIND_NAMED(scenarios, argv[1]);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&inherited, &attributes);
    int count = 0;
    for (; scenario->roles[count].name; count++)
        threads[count] = start_thread(run_role, (void *)&scenario->roles[count]);
    while (arrived < count)
        sched_yield();
    all_arrived = true;
    while (strcmp(scenario->name, "hog") == 0 && !rebuilding)
        sched_yield();
    say("ready");
    if (strcmp(scenario->name, "busy_main") == 0)
        rebuild_index(NULL);
    await_end_of_input();
    return 0;
}
