/* What sampling does to a program whose second thread seeks and writes in a large file. A shared
 * machine's speed drifts by more than the effect, so one process runs many short laps, in pairs of
 * a sampled one and a bare one, and only the two laps of a pair are compared. */
#include <unistd.h>

#include "tests/bench/harness/file_writer.h"

enum {
    PAIRS = 150,
    SETTLING_BATCHES = 5,
    LAP_BATCHES = 10,
};

struct arm {
    struct series wall_ms;
    struct series writer_percent;
};

/* The batches before the lap keep the profiler's start, which a run pays once, out of it. */
static struct lap settled_lap(struct file_writer *writer)
{
    file_writer_run(writer, SETTLING_BATCHES);
    return file_writer_run(writer, LAP_BATCHES);
}

static struct lap sampled_lap(struct file_writer *writer)
{
    unlink(RECORDING);
    struct child *profiler = attach(writer->child, "-q");
    await(access(RECORDING, F_OK) == 0);
    struct lap lap = settled_lap(writer);
    end_recorder(profiler);
    if (read_facts(RECORDING).totals.stops < LAP_BATCHES / 4)
        fail_test("the lap was hardly sampled\n");
    return lap;
}

BENCHMARK(writer)
{
    struct file_writer writer = file_writer_start();
    struct arm bare_laps = {0}, excess = {0};
    for (unsigned pair = 0; pair < PAIRS; pair++) {
        bool sampled_first = pair % 2;
        struct lap first = sampled_first ? sampled_lap(&writer) : settled_lap(&writer);
        struct lap second = sampled_first ? settled_lap(&writer) : sampled_lap(&writer);
        struct lap sampled = sampled_first ? first : second, bare = sampled_first ? second : first;
        series_add(&bare_laps.wall_ms, bare.wall_ms);
        series_add(&bare_laps.writer_percent, bare.writer_percent);
        series_add(&excess.wall_ms, sampled.wall_ms - bare.wall_ms);
        series_add(&excess.writer_percent, sampled.writer_percent - bare.writer_percent);
    }
    double percent = series_median(&bare_laps.writer_percent);
    double wall_ms = series_median(&bare_laps.wall_ms);
    table_add(table, (struct figure){"the writing thread's share of a core", "%",
                                     percent + series_median(&excess.writer_percent), "unsampled",
                                     percent, WITHIN_POINTS, 1});
    table_add(table, (struct figure){"time for the same work", "ms",
                                     wall_ms + series_median(&excess.wall_ms), "unsampled", wall_ms,
                                     RATIO_AT_MOST, 1.01});
    struct span share = series_confidence(&excess.writer_percent);
    struct span time = series_confidence(&excess.wall_ms);
    table_add_note(table,
                   "95%% confidence over %d pairs: share %+.2f to %+.2f points, "
                   "time %+.2f%% to %+.2f%%",
                   PAIRS, share.low, share.high, 100 * time.low / wall_ms,
                   100 * time.high / wall_ms);
}
