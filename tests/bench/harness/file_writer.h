/* Drives the program whose second thread seeks and writes in a large file. */
#pragma once

#include "tests/bench/harness/benchmark.h"
#include "tests/bench/targets/file_writer.h"

struct file_writer {
    struct child *child;
    int laps;
};

/* Returns once the file is written and the program is waiting for work. */
struct file_writer file_writer_start(void);

/* Sleeps until the program has run the batches. */
struct lap file_writer_run(struct file_writer *writer, unsigned batches);
