/* In each batch the main thread computes, while a second thread seeks and writes in a large file
 * for about 15% of that time. The amount of work is fixed at the start. */
#include "tests/bench/targets/file_writer.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/targets/work.h"

#define SLICE_NS (20 * NS_PER_US)

enum {
    BATCH_SLICES = 500,
    WRITER_PERCENT = 15,
    BLOCK_BYTES = 4096,
    FILE_BLOCKS = 65536,
    TRIAL_WRITES = 200,
    TRIAL_BATCHES = 50,
};

struct job {
    FILE *file;
    uint64_t slice_steps;
    unsigned batch_writes;
    sem_t batch_begun;
    sem_t batch_written;
    clockid_t writer_clock;
};

static void write_block(FILE *file, long number)
{
    static const char block[BLOCK_BYTES] = "data";
    if (fseek(file, number * BLOCK_BYTES, SEEK_SET) != 0 || !fwrite(block, sizeof block, 1, file))
        err(1, "cannot write to the large file");
}

static FILE *create_large_file(void)
{
    FILE *file = fopen("large", "w");
    if (!file)
        err(1, "cannot create the large file");
    for (long number = 0; number < FILE_BLOCKS; number++)
        write_block(file, number);
    return file;
}

static void *write_batches(void *context)
{
    struct job *job = context;
    while (sem_wait(&job->batch_begun) == 0) {
        for (unsigned count = 0; count < job->batch_writes; count++)
            write_block(job->file, random() % FILE_BLOCKS);
        sem_post(&job->batch_written);
    }
    err(1, "sem_wait");
}

/* Returns the time of the median slice. Few slices are interrupted by anything, so that tells how
 * fast the processor is running just now. */
static int64_t compute_batch(const struct job *job)
{
    int64_t slices_ns[BATCH_SLICES];
    for (unsigned slice = 0; slice < BATCH_SLICES; slice++) {
        int64_t start_ns = monotonic_ns();
        compute(job->slice_steps);
        slices_ns[slice] = monotonic_ns() - start_ns;
    }
    return median_ns(slices_ns, BATCH_SLICES);
}

static struct lap run_lap(struct job *job, unsigned batches)
{
    int64_t start_ns = monotonic_ns(), writer_start_ns = clock_read_ns(job->writer_clock);
    int64_t slices_ns = 0;
    for (unsigned batch = 0; batch < batches; batch++) {
        sem_post(&job->batch_begun);
        slices_ns += compute_batch(job);
        if (sem_wait(&job->batch_written) != 0)
            err(1, "sem_wait");
    }
    double wall_ms = milliseconds(monotonic_ns() - start_ns);
    double writer_ms = milliseconds(clock_read_ns(job->writer_clock) - writer_start_ns);
    double speed = (double)SLICE_NS * batches / (double)slices_ns;
    return (struct lap){wall_ms * speed, 100 * writer_ms / wall_ms};
}

static void start_job(struct job *job)
{
    job->file = create_large_file();
    job->slice_steps = steps_taking(SLICE_NS);
    job->batch_writes = TRIAL_WRITES;
    sem_init(&job->batch_begun, 0, 0);
    sem_init(&job->batch_written, 0, 0);
    pthread_t writer;
    if (pthread_create(&writer, NULL, write_batches, job) != 0 ||
        pthread_getcpuclockid(writer, &job->writer_clock) != 0)
        errx(1, "cannot start the writing thread");
    job->batch_writes *= WRITER_PERCENT / run_lap(job, TRIAL_BATCHES).writer_percent;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: file_writer FIFO");
    static struct job job;
    start_job(&job);
    puts("ready");
    fflush(stdout);
    int laps = open(argv[1], O_WRONLY);
    for (unsigned batches; read(STDIN_FILENO, &batches, sizeof batches) == sizeof batches;) {
        struct lap lap = run_lap(&job, batches);
        if (write(laps, &lap, sizeof lap) != sizeof lap)
            err(1, "cannot write to %s", argv[1]);
    }
    return 0;
}
