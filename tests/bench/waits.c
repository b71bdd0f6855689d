/* Whether a thread's time waiting for a core, and blocked, are those of its own schedstat. */
#include <math.h>

#include "tests/bench/harness/csv.h"

enum {
    RUN_MS = 2500
};

struct shares {
    double waits_for_core, blocked;
};

static struct shares reported_waits(const char *output)
{
    const char *tid = scratch_printf("%.0f", number_after(output, "tid"));
    struct csv causes =
        csv_report(RECORDING, ARGUMENTS("--view", "waits", "--table", "causes", "--thread", tid));
    struct shares shares = {0};
    while (csv_next(&causes)) {
        bool waits_for_core = g_str_equal(csv_text(&causes, "cause"), "runnable");
        *(waits_for_core ? &shares.waits_for_core : &shares.blocked) +=
            100 * csv_value(&causes, "wait_us") / number_after(output, "life");
    }
    return shares;
}

static void compare(struct table *table, const char *kind, const char *amount, const char *label,
                    bool has_rival)
{
    const char *output =
        await_success(start(STOPFRAME, "record", "-q", "--", TARGET("waiter"), kind, amount,
                            scratch_printf("%u", scaled(RUN_MS)), has_rival ? "1" : "0"))
            ->output;
    double life_us = number_after(output, "life"), blocked_us = number_after(output, "blocked");
    struct shares ours = reported_waits(output),
                  own = {100 * number_after(output, "queued") / life_us,
                         100 * blocked_us / life_us};
    const char *work = scratch_printf("%s%s", label, has_rival ? ", shared core" : "");
    bool waits_for_core =
        fabs(ours.waits_for_core - own.waits_for_core) > fabs(ours.blocked - own.blocked);
    table_add(table, (struct figure){
                         scratch_printf("%s: %s", work, waits_for_core ? "for a core" : "blocked"),
                         "%", waits_for_core ? ours.waits_for_core : ours.blocked, "schedstat",
                         waits_for_core ? own.waits_for_core : own.blocked, WITHIN_POINTS, 3});
    table_add_note(table,
                   "%s: waits of %.0f µs; for a core %.1f%%, by schedstat %.1f%%; blocked %.1f%%, "
                   "by schedstat %.1f%%",
                   work, blocked_us / number_after(output, "waits"), ours.waits_for_core,
                   own.waits_for_core, ours.blocked, own.blocked);
}

static void compare_both_ways(struct table *table, const char *kind, const char *amount,
                              const char *label)
{
    compare(table, kind, amount, label, false);
    compare(table, kind, amount, label, true);
}

static void compare_lengths(struct table *table, const char *kind)
{
    benchmark_use_two_cores(table);
    compare_both_ways(table, kind, "20", "20 µs");
    compare_both_ways(table, kind, "500", "500 µs");
    compare_both_ways(table, kind, "20000", "20 ms");
    compare_both_ways(table, kind, "1000000", "1 s");
}

BENCHMARK(waits_socket)
{
    compare_lengths(table, "socket");
}

BENCHMARK(waits_lock)
{
    compare_lengths(table, "lock");
}

BENCHMARK(waits_disk)
{
    benchmark_use_two_cores(table);
    if (g_str_has_prefix(run("stat", "-f", "-c", "%T", ".")->output, "tmpfs") ||
        child_finish(start("dd", "if=/dev/zero", "of=data", "bs=4M", "count=128", "oflag=direct"))
                ->status != 0)
        benchmark_skip(table, "TMPDIR is not on a disk with direct I/O and 512 MiB free");
    compare_both_ways(table, "disk", "4096", "reads of 4 KiB");
    compare_both_ways(table, "disk", "4194304", "reads of 4 MiB");
    compare_both_ways(table, "disk", "536870912", "reads of 512 MiB");
}
