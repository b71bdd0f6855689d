/* COUNT threads that rest, work from one byte of input to the next, and rest again. Each checks
 * the results of its work. */
#include <stdatomic.h>

#include "tests/targets/target.h"

static pthread_barrier_t barrier;
static atomic_bool enough;

KEEP_FRAME static void rest(void)
{
    pthread_barrier_wait(&barrier);
}

KEEP_FRAME static void work(void)
{
    for (uint64_t count = 1, sum = 0; !enough; count++) {
        sum += 2 * count - 1;
        __asm__ volatile("" : "+r"(sum));
        CHECK(sum == count * count);
    }
}

KEEP_FRAME static void *run_spinner(void *unused)
{
    rest();
    work();
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = atoi(argv[1]);
    CHECK(pthread_barrier_init(&barrier, NULL, count + 1) == 0);
    while (count-- > 0)
        start_thread(run_spinner, NULL);
    say("ready");
    CHECK(getchar() != EOF);
    pthread_barrier_wait(&barrier);
    CHECK(getchar() != EOF);
    enough = true;
    pthread_barrier_wait(&barrier);
    say("resting");
    await_end_of_input();
    return 0;
}
