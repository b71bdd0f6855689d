#include "tests/bench/harness/running_samples.h"

#include "lib/record/reader/reader.h"
#include "tests/support/testing.h"

struct counter {
    struct running_samples samples;
    int64_t start_unix_us;
    int64_t clock_us;
};

static void count_sample(struct counter *counter, const struct record_sample *sample)
{
    if (sample->state != THREAD_RUNNING || sample->waits_for_core || !sample->stack)
        return;
    struct running_samples *samples = &counter->samples;
    int64_t time_us = counter->clock_us - (int64_t)sample->age_us;
    samples->count++;
    /* One from afar is dated at its tick, however long the scan took that led to it. */
    if (!samples->first_unix_us && !sample->is_remote)
        samples->first_unix_us = counter->start_unix_us + time_us;
    samples->is_remote += sample->is_remote;
    samples->in_first_second += time_us < G_USEC_PER_SEC;
}

static void take_record(void *context, const struct record *record)
{
    struct counter *counter = context;
    if (record->type == RECORD_START)
        counter->start_unix_us = (int64_t)record->start.unix_time_us;
    if (record->type == RECORD_TICK)
        counter->clock_us += (int64_t)record->tick.elapsed_us;
    if (record->type == RECORD_SAMPLE)
        count_sample(counter, &record->sample);
}

struct running_samples read_running_samples(const char *path)
{
    struct counter counter = {0};
    struct recording_extent extent;
    GError *error = NULL;
    if (!recording_read(path, (struct record_sink){take_record, &counter}, &extent, &error))
        fail_test("%s\n", error->message);
    counter.samples.per_second = 1e6 * (double)counter.samples.count / (double)counter.clock_us;
    return counter.samples;
}
