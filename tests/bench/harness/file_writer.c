#include "tests/bench/harness/file_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIFO "laps"

struct file_writer file_writer_start(void)
{
    if (mkfifo(FIFO, 0600) != 0)
        fail_test("cannot make a FIFO: %s\n", g_strerror(errno));
    struct child *child = start_target(TRACEABLE, BENCH_TARGET("file_writer"), FIFO);
    return (struct file_writer){child, open(FIFO, O_RDONLY | O_CLOEXEC)};
}

struct lap file_writer_run(struct file_writer *writer, unsigned batches)
{
    struct lap lap;
    if (write(writer->child->input, &batches, sizeof batches) != sizeof batches ||
        read(writer->laps, &lap, sizeof lap) != sizeof lap)
        fail_test("file_writer gave up: %s\n", child_finish(writer->child)->errors);
    return lap;
}
