/* Whether sampling costs as much at the end of a long run as at its start, by its own records.
 * On a shared machine the price of a stop drifts by tens of percent in that time. So the last tenth
 * is judged against a second profiler, whose first tenth is those very seconds. */
#include "lib/record/reader/reader.h"
#include "tests/bench/harness/file_writer.h"

/* Five times the default, so that the run has the samples of a much longer one. */
#define RATE_HZ "500"
#define FRESH_RECORDING "fresh.rec"

enum {
    BATCHES = 3000,
    TENTHS = 10,
};

/* Medians are taken of these: in a mean, the cost of starting would hide later growth. */
struct costs {
    uint64_t duration_us;
    uint64_t clock_us;
    uint64_t uncosted_ticks;
    struct series pause_us[TENTHS];
    struct series tick_cpu_us[TENTHS];
};

static void add_record(void *context, const struct record *record)
{
    struct costs *costs = context;
    uint64_t tenth = costs->clock_us * TENTHS / (costs->duration_us + 1);
    if (record->type == RECORD_TICK) {
        costs->clock_us += record->tick.elapsed_us;
        costs->uncosted_ticks += record->tick.taken;
    } else if (record->type == RECORD_SAMPLE && record->sample.pause_ns > 0) {
        series_add(&costs->pause_us[tenth], (double)record->sample.pause_ns / NS_PER_US);
    } else if (record->type == RECORD_COST && costs->uncosted_ticks > 0) {
        series_add(&costs->tick_cpu_us[tenth],
                   (double)record->cost.profiler_cpu_us / (double)costs->uncosted_ticks);
        costs->uncosted_ticks = 0;
    }
}

static struct costs read_costs(const char *path, uint64_t duration_us)
{
    struct costs costs = {.duration_us = duration_us};
    struct recording_extent extent;
    GError *error = NULL;
    if (!recording_read(path, (struct record_sink){add_record, &costs}, &extent, &error))
        fail_test("%s\n", error->message);
    return costs;
}

static void report(struct table *table, const char *cost, struct series *tenths,
                   struct series *fresh_tenths)
{
    table_add(table, (struct figure){scratch_printf("%s, last tenth", cost), "µs",
                                     series_median(&tenths[TENTHS - 1]), "a first tenth",
                                     series_median(&fresh_tenths[0]), RATIO_AT_MOST, 1.1});
    g_autoptr(GString) medians = g_string_new(NULL);
    for (unsigned tenth = 0; tenth < TENTHS; tenth++)
        g_string_append_printf(medians, " %.0f", series_median(&tenths[tenth]));
    table_add_note(table, "%s in each tenth of the long run:%s µs", cost, medians->str);
}

BENCHMARK(writer_drift)
{
    struct file_writer writer = file_writer_start();
    struct child *aged = attach(writer.child, "-q", "-F", RATE_HZ);
    file_writer_run(&writer, BATCHES - BATCHES / TENTHS);
    struct child *fresh = attach(writer.child, "-q", "-F", RATE_HZ, "-o", FRESH_RECORDING);
    file_writer_run(&writer, BATCHES / TENTHS);
    end_recorder(aged);
    end_recorder(fresh);
    uint64_t duration_us = read_facts(RECORDING).totals.duration_us;
    struct costs costs = read_costs(RECORDING, duration_us);
    struct costs fresh_costs = read_costs(FRESH_RECORDING, duration_us);
    report(table, "pause", costs.pause_us, fresh_costs.pause_us);
    report(table, "profiler's CPU a tick", costs.tick_cpu_us, fresh_costs.tick_cpu_us);
}
