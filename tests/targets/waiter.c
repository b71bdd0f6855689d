/* waiter KIND AMOUNT MILLISECONDS RIVALS: the main thread works a little and waits, in turn, beside
 * so many busy threads on its core. Then it prints its own account of its life. KIND is
 *   disk    it reads AMOUNT bytes of the file "data", past the page cache
 *   socket  another thread answers it after AMOUNT microseconds
 *   lock    another thread holds a mutex for AMOUNT microseconds */
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>

#include "tests/targets/target.h"
#include "tests/targets/work.h"

enum {
    WORK_NS = 20000,
    SHORTEST_SLEEP_US = 1000,
    BLOCK_BYTES = 4096,
};

static cpu_set_t cores;
static long amount;
static int sockets[2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool wanted;

static void delay(void)
{
    if (amount >= SHORTEST_SLEEP_US)
        usleep(amount);
    else
        for (int64_t end_ns = monotonic_ns() + amount * NS_PER_US; monotonic_ns() < end_ns;)
            continue;
}

static void wait_for_disk(void)
{
    static int file;
    static void *buffer;
    if (!buffer) {
        file = open("data", O_RDONLY | O_DIRECT);
        buffer = aligned_alloc(BLOCK_BYTES, amount);
    }
    off_t offset = random() % (lseek(file, 0, SEEK_END) / amount) * amount;
    CHECK(pread(file, buffer, amount, offset) == amount);
}

static void wait_for_socket(void)
{
    char byte = 0;
    CHECK(write(sockets[0], &byte, 1) == 1 && read(sockets[0], &byte, 1) == 1);
}

static void *answer(void *unused)
{
    for (char byte; read(sockets[1], &byte, 1) == 1;) {
        delay();
        CHECK(write(sockets[1], &byte, 1) == 1);
    }
    return unused;
}

static void wait_for_lock(void)
{
    for (wanted = true; wanted;)
        continue;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void *hold_lock(void *unused)
{
    for (;;) {
        while (!wanted)
            continue;
        pthread_mutex_lock(&mutex);
        wanted = false;
        delay();
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

static void *compete(void *unused)
{
    compute(UINT64_MAX);
    return unused;
}

static const struct kind {
    const char *name;
    void (*wait)(void);
    void *(*partner)(void *);
} kinds[] = {
    {"disk", wait_for_disk, NULL},
    {"socket", wait_for_socket, answer},
    {"lock", wait_for_lock, hold_lock},
};

static void read_accounts(double *running_ns, double *queued_ns)
{
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    CHECK(file && fscanf(file, "%lf %lf", running_ns, queued_ns) == 2);
    fclose(file);
}

int main(int argc, char **argv)
{
    int64_t start_ns = monotonic_ns();
    double ran_ns, queued_before_ns, running_ns, queued_ns;
    read_accounts(&ran_ns, &queued_before_ns);
    CHECK(argc == 5);
    const struct kind *kind = FIND_NAMED(kinds, argv[1]);
    amount = atol(argv[2]);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
    sched_getaffinity(0, sizeof cores, &cores);
    move_to_core(&cores, 0);
    if (kind->partner)
        start_thread(kind->partner, NULL);
    move_to_core(&cores, 1);
    uint64_t steps = steps_taking(WORK_NS);
    for (int rivals = atoi(argv[4]); rivals > 0; rivals--)
        start_thread(compete, NULL);
    unsigned waits = 0;
    for (; monotonic_ns() < start_ns + atol(argv[3]) * NS_PER_MS; waits++) {
        kind->wait();
        compute(steps);
    }
    read_accounts(&running_ns, &queued_ns);
    double life_ns = (double)(monotonic_ns() - start_ns);
    queued_ns -= queued_before_ns;
    printf("tid %d\nwaits %u\nlife %f\nqueued %f\nblocked %f\n", getpid(), waits, life_ns / 1000,
           queued_ns / 1000, (life_ns - (running_ns - ran_ns) - queued_ns) / 1000);
    return 0;
}
