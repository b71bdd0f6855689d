/* On each of up to two cores, a thread makes a short system call every few microseconds, and
 * spends about a twentieth of its time in it. */
#include <sched.h>
#include <stdatomic.h>

#include "tests/targets/target.h"

enum {
    MAX_THREADS = 2,
    WORK_OVER_CALL = 20,
    TRIAL_ROUNDS = 2000,
};

static unsigned rounds;
static atomic_int started;

KEEP_FRAME static void call(void)
{
    getppid();
}

KEEP_FRAME static void work(unsigned count)
{
    spin(count);
}

static void *alternate(void *core)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET((uintptr_t)core, &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
    for (started++;; call())
        work(rounds);
}

/* By the quickest of many trials, which nothing has disturbed. */
static unsigned rounds_a_call(void)
{
    int64_t calls_us = INT64_MAX, work_us = INT64_MAX;
    for (int trial = 0; trial < 50; trial++) {
        int64_t start_us = now_us(CLOCK_MONOTONIC);
        for (int round = 0; round < TRIAL_ROUNDS; round++)
            call();
        int64_t middle_us = now_us(CLOCK_MONOTONIC);
        work(100 * TRIAL_ROUNDS);
        int64_t end_us = now_us(CLOCK_MONOTONIC);
        calls_us = middle_us - start_us < calls_us ? middle_us - start_us : calls_us;
        work_us = end_us - middle_us < work_us ? end_us - middle_us : work_us;
    }
    return 100 * calls_us / (work_us + 1) + 1;
}

int main(void)
{
    cpu_set_t cores;
    int threads = 0;
    rounds = WORK_OVER_CALL * rounds_a_call();
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    for (uintptr_t core = 0; core < CPU_SETSIZE && threads < MAX_THREADS; core++) {
        if (CPU_ISSET(core, &cores)) {
            start_thread(alternate, (void *)core);
            threads++;
        }
    }
    while (started < threads)
        sched_yield();
    say("ready");
    await_end_of_input();
    _exit(0);
}
