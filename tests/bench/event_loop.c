/* Short bursts of work on the sampler's own core, where counting ticks would miss most of them. */
#include "tests/bench/harness/benchmark.h"

#define RUN_MS "12000"

BENCHMARK(event_loop)
{
    pin_to_core(allowed_core(0));
    struct child *target =
        await_success(start(STOPFRAME, "record", "-q", "--", BENCH_TARGET("event_loop"), RUN_MS));
    const char *folded = folded_report(RECORDING, "cpu");
    table_add(table,
              (struct figure){"total CPU time", "ms", folded_weight(folded, "") / 1000, "own clock",
                              number_after(target->output, "total"), WITHIN_PERCENT, 5});
    table_add(table, (struct figure){"CPU time of the work", "ms",
                                     folded_weight(folded, "handle_event") / 1000, "own clock",
                                     number_after(target->output, "work"), WITHIN_PERCENT, 15});
    struct sampling_totals totals = read_facts(RECORDING).totals;
    table_add_note(table, "%ju of %ju ticks stopped the thread", (uintmax_t)totals.stops,
                   (uintmax_t)totals.ticks);
}
