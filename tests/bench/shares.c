/* Whether the report divides CPU time among three functions as the program's own clock does. */
#include <math.h>

#include "tests/bench/harness/benchmark.h"

#define RATE_HZ "500"
#define RUN_MS "12000"

static const char *const functions[] = {"sixty_percent", "thirty_percent", "ten_percent"};

BENCHMARK(shares)
{
    struct child *target = await_success(
        start(STOPFRAME, "record", "-q", "-F", RATE_HZ, "--", BENCH_TARGET("shares"), RUN_MS));
    const char *folded = folded_report(RECORDING, "cpu");
    double reported_ms = folded_weight(folded, "") / 1000;
    double true_ms = number_after(target->output, "total");
    for (unsigned index = 0; index < G_N_ELEMENTS(functions); index++) {
        const char *function = functions[index];
        table_add(table, (struct figure){scratch_printf("share of %s()", function), "%",
                                         100 * folded_share(folded, function), "own clock",
                                         100 * number_after(target->output, function) / true_ms,
                                         WITHIN_POINTS, 3});
    }
    table_add(table, (struct figure){"total CPU time", "ms", reported_ms, "own clock", true_ms,
                                     WITHIN_PERCENT, 3});
    double samples = (double)read_facts(RECORDING).totals.stops;
    table_add_note(table, "%.0f samples at %s Hz; a share's standard error is at most %.2f points",
                   samples, RATE_HZ, 100 * sqrt(0.5 * 0.5 / samples));
}
