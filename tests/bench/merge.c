/* Merging ten times as many recordings should take about ten times as long. */
#include "tests/bench/harness/benchmark.h"
#include "tests/support/ranks.h"

enum {
    FEW = 100,
    MANY = 1000,
    FUNCTIONS = 50,
    ROUNDS = 5,
};

static const double MOST_RATIO = 1.5;

/* Ten seconds each. The others wait while rank 7 has more to do. */
static void make_up_ranks(unsigned first, unsigned end)
{
    g_autoptr(GString) work = g_string_new(NULL);
    for (unsigned function = 0; function < FUNCTIONS; function++)
        g_string_append_printf(work, "main;step;kernel_%u=10 ", function);
    for (unsigned rank = first; rank < end; rank++)
        record_rank(rank, scratch_printf("%smain;step;%s=500", work->str,
                                         rank == 7 ? "refine" : "MPI_Barrier"));
}

static double each_recording_us(const char *view, unsigned count)
{
    struct series times = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        int64_t start_ns = monotonic_ns();
        struct child *report = await_success(
            start("sh", "-c", "exec \"$0\" report --view \"$1\" rank*.rec", STOPFRAME, view));
        series_add(&times, (double)(monotonic_ns() - start_ns) / NS_PER_US / count);
        assert_contains(report->output, "rank 7 worked");
    }
    return series_median(&times);
}

BENCHMARK(merge)
{
    const char *const views[] = {"ranks", "summary"};
    double few_us[G_N_ELEMENTS(views)];
    make_up_ranks(0, FEW);
    for (size_t index = 0; index < G_N_ELEMENTS(views); index++)
        few_us[index] = each_recording_us(views[index], FEW);
    make_up_ranks(FEW, MANY);
    for (size_t index = 0; index < G_N_ELEMENTS(views); index++)
        table_add(table,
                  (struct figure){scratch_printf("%s of 1,000 recordings, for each", views[index]),
                                  "us", each_recording_us(views[index], MANY), "of 100",
                                  few_us[index], RATIO_AT_MOST, MOST_RATIO});
}
