/* shares THREADS CALL_NS [WAY]: each thread makes a system call of about that length, and then runs
 * two equal functions, over and over. When its input ends it prints the time of each. WAY is
 *   faults     page faults take the place of the call
 *   lock       the last function runs under a mutex
 *   pinned     each thread keeps to a core
 *   migrating  each thread moves to the next core every few milliseconds
 * The three functions call no other, so that all of their time is their own in any profiler. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "tests/targets/work.h"

enum {
    PARTS = 3,
    MAX_THREADS = 1024,
    PAGE_BYTES = 4096,
    FAULTS_A_ROUND = 4,
    FAULT_AREA_BYTES = 2 << 20,
    BUFFER_BYTES = 64 << 20,
    MAX_PIECES = 31, /* one read gives less than 2 GiB */
    SHORTEST_READ_NS = 500,
    SHORTEST_WORK_NS = 400,
    /* From here on a part is timed by the CPU clock, which takes a system call to read. */
    LONG_PART_NS = 100000,
    INTERRUPTION_NS = 30000,
    STAY_NS = 7000000,
};

struct worker {
    _Alignas(128) pthread_t thread;
    unsigned number;
    char *area;
    size_t touched;
    uint64_t counts[PARTS], times[PARTS]; /* of the calls that were not interrupted */
};

static struct {
    bool faults, lock, pinned, migrating, long_parts;
    cpu_set_t cores;
    uint64_t steps, longest;
    double ns_a_unit;
    int zeros;
    unsigned piece_count;
    struct iovec pieces[MAX_PIECES];
} job;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool enough;

#ifdef __aarch64__
INLINED void call_kernel(long number, long first, const void *second, long third)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x2 __asm__("x2") = third;
    register long x1 __asm__("x1") = (long)second, x3 __asm__("x3") = 0, x4 __asm__("x4") = 0;
    __asm__ volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
}

INLINED uint64_t read_counter(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(count));
    return count;
}
#else
INLINED void call_kernel(long number, long first, const void *second, long third)
{
    register long fourth __asm__("r10") = 0, fifth __asm__("r8") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
}

INLINED uint64_t read_counter(void)
{
    __builtin_ia32_lfence();
    uint64_t cycles = __builtin_ia32_rdtsc();
    __builtin_ia32_lfence();
    return cycles;
}
#endif

INLINED uint64_t read_clock(void)
{
    if (job.long_parts) {
        struct timespec now = {0};
        call_kernel(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &now, 0);
        return now.tv_sec * NS_PER_S + now.tv_nsec;
    }
    return read_counter();
}

INLINED void read_zeros(void)
{
    call_kernel(SYS_preadv, job.zeros, job.pieces, job.piece_count);
}

OWN_FRAME static uint64_t in_kernel(struct worker *worker)
{
    if (job.faults)
        for (unsigned fault = 0; fault < FAULTS_A_ROUND; fault++, worker->touched += PAGE_BYTES)
            ((volatile char *)worker->area)[worker->touched] = 1;
    else if (job.piece_count > 0)
        read_zeros();
    else
        call_kernel(SYS_getppid, 0, NULL, 0);
    return read_clock();
}

OWN_FRAME static uint64_t just_after(void)
{
    compute(job.steps);
    return read_clock();
}

OWN_FRAME static uint64_t just_before(void)
{
    compute(job.steps);
    return read_clock();
}

static void run_round(struct worker *worker)
{
    uint64_t start = read_clock(), called = in_kernel(worker), after = just_after(), locked = after;
    if (job.lock) {
        pthread_mutex_lock(&mutex);
        locked = read_clock();
    }
    uint64_t times[PARTS] = {called - start, after - called, just_before() - locked};
    if (job.lock)
        pthread_mutex_unlock(&mutex);
    for (unsigned part = 0; part < PARTS; part++)
        if (job.long_parts || times[part] < job.longest) {
            worker->times[part] += times[part];
            worker->counts[part]++;
        }
}

static void *map_memory(size_t bytes, int flags)
{
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (memory == MAP_FAILED)
        err(1, "mmap");
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

static void *work(void *context)
{
    struct worker *worker = context;
    worker->area = map_memory(FAULT_AREA_BYTES, 0);
    if (job.pinned)
        move_to_core(&job.cores, worker->number);
    for (int64_t moves = 0, move_ns = 0; !enough;) {
        run_round(worker);
        if (worker->touched == FAULT_AREA_BYTES) {
            madvise(worker->area, FAULT_AREA_BYTES, MADV_DONTNEED);
            worker->touched = 0;
        }
        if (job.migrating && monotonic_ns() > move_ns) {
            move_to_core(&job.cores, worker->number + moves++);
            move_ns = monotonic_ns() + STAY_NS;
        }
    }
    return NULL;
}

static void set_read_size(char *buffer, size_t bytes)
{
    for (job.piece_count = 0; bytes > 0 && job.piece_count < MAX_PIECES;) {
        size_t length = bytes < BUFFER_BYTES ? bytes : BUFFER_BYTES;
        job.pieces[job.piece_count++] = (struct iovec){buffer, length};
        bytes -= length;
    }
}

/* The call reads a hole in a file in memory. A stop does not cut that short. */
static void size_call(int64_t call_ns)
{
    job.zeros = memfd_create("zeros", 0);
    if (ftruncate(job.zeros, (off_t)MAX_PIECES * BUFFER_BYTES) != 0)
        err(1, "cannot make a file in memory");
    char *buffer = map_memory(BUFFER_BYTES, MAP_POPULATE);
    double bytes = (double)call_ns;
    for (unsigned trial = 0; trial < 3; trial++) {
        set_read_size(buffer, (size_t)bytes);
        int64_t start_ns = thread_cpu_ns(), repeats = 1 + NS_PER_MS / call_ns;
        for (int64_t repeat = 0; repeat < repeats; repeat++)
            read_zeros();
        bytes *= (double)(call_ns * repeats) / (double)(thread_cpu_ns() - start_ns);
    }
}

static void plan_job(int64_t call_ns, const char *way)
{
    if (call_ns >= SHORTEST_READ_NS)
        size_call(call_ns);
    job.faults = strcmp(way, "faults") == 0;
    job.lock = strcmp(way, "lock") == 0;
    job.pinned = strcmp(way, "pinned") == 0;
    job.migrating = strcmp(way, "migrating") == 0;
    job.long_parts = call_ns >= LONG_PART_NS;
    sched_getaffinity(0, sizeof job.cores, &job.cores);
    uint64_t start = read_clock();
    int64_t start_ns = monotonic_ns();
    job.steps = steps_taking(call_ns > SHORTEST_WORK_NS ? call_ns : SHORTEST_WORK_NS);
    job.ns_a_unit =
        job.long_parts ? 1 : (double)(monotonic_ns() - start_ns) / (double)(read_clock() - start);
    job.longest = (uint64_t)((double)(2 * call_ns + INTERRUPTION_NS) / job.ns_a_unit);
}

int main(int argc, char **argv)
{
    static const char *const names[PARTS] = {"in_kernel", "just_after", "just_before"};
    static struct worker workers[MAX_THREADS];
    unsigned count = argc > 2 ? atoi(argv[1]) : 0;
    if (count < 1 || count > MAX_THREADS)
        errx(2, "usage: shares THREADS CALL_NS [WAY]");
    plan_job(atoll(argv[2]), argv[3] ?: "");
    for (unsigned index = 0; index < count; index++) {
        workers[index].number = index;
        if (pthread_create(&workers[index].thread, NULL, work, &workers[index]) != 0)
            errx(1, "cannot start a thread");
    }
    puts("ready");
    fflush(stdout);
    getchar();
    enough = true;
    for (unsigned index = 0; index < count; index++)
        pthread_join(workers[index].thread, NULL);
    for (unsigned part = 0; part < PARTS; part++) {
        double time = 0, calls = 0;
        for (unsigned index = 0; index < count; index++) {
            time += (double)workers[index].times[part];
            calls += (double)workers[index].counts[part];
        }
        printf("%s %f\n", names[part], time * job.ns_a_unit / calls);
    }
    return 0;
}
