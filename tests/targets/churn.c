/* For each byte of input, runs a new copy of its own file, which has a thread that works on ever
 * new stacks. Then it says how many it has run. With the argument "endless" it needs no bytes. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "tests/targets/target.h"

enum {
    DEPTH = 200,
    /* A profiler keeps a file this large mapped, where a test can see it. */
    FILE_BYTES = 64 << 20,
    LIFE_US = 5000,
};

static void wander(unsigned depth);

#define WAY(name)                                                                                  \
    KEEP_FRAME static void name(unsigned depth)                                                    \
    {                                                                                              \
        wander(depth);                                                                             \
    }
WAY(left)
WAY(right)

KEEP_FRAME static void wander(unsigned depth)
{
    if (depth == 0)
        burn(200);
    else
        (random() % 2 ? left : right)(depth - 1);
}

static void *work(void *unused)
{
    while (now_us(CLOCK_THREAD_CPUTIME_ID) < LIFE_US)
        wander(DEPTH);
    return unused;
}

static void run_copy(unsigned number)
{
    char path[32];
    snprintf(path, sizeof path, "./copy-%u", number);
    int from = open("/proc/self/exe", O_RDONLY), to = creat(path, 0700);
    while (sendfile(to, from, NULL, 1 << 20) > 0)
        continue;
    CHECK(ftruncate(to, FILE_BYTES) == 0);
    close(from);
    close(to);
    if (fork() == 0)
        _exit(execl(path, path, "work", NULL));
    int status;
    CHECK(wait(&status) > 0 && status == 0 && unlink(path) == 0);
    printf("ran %u.\n", number);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "work") == 0)
        return pthread_join(start_thread(work, NULL), NULL);
    say("ready");
    for (unsigned number = 1; argc > 1 ? input_is_open() : read(STDIN_FILENO, &(char){0}, 1) == 1;
         number++)
        run_copy(number);
    return 0;
}
