/* Whether the report divides CPU time as the program's own clock does, and as perf does. */
#include <math.h>

#include "tests/bench/harness/comparison.h"

#define SHARES TARGET("shares")
#define SHORT_CALL "1000"

static const char *const parts[] = {"in_kernel", "just_after", "just_before"};

/* The program times only its three parts, so these shares are of their sum. */
static void compare_with_clock(struct table *table, const struct cpu_shares *ours,
                               const char *output)
{
    double our_sum = 0, own_sum = 0;
    for (unsigned index = 0; index < G_N_ELEMENTS(parts); index++) {
        our_sum += share_of(ours, parts[index]);
        own_sum += number_after(output, parts[index]);
    }
    struct figure worst = {0};
    for (unsigned index = 0; index < G_N_ELEMENTS(parts); index++) {
        double own_ns = number_after(output, parts[index]);
        struct figure figure = {
            scratch_printf("furthest off: %s, %.1f µs", parts[index], own_ns / 1000),
            "%",
            100 * share_of(ours, parts[index]) / our_sum,
            "own clock",
            100 * own_ns / own_sum,
            WITHIN_POINTS,
            3};
        if (index == 0 || fabs(figure.ours - figure.theirs) > fabs(worst.ours - worst.theirs))
            worst = figure;
    }
    table_add(table, worst);
}

static struct comparison compare(struct table *table, struct child *target,
                                 const char *const *program)
{
    child_await_output(target, "ready\n");
    struct comparison comparison = record_beside_perf(table, target, program);
    compare_with_clock(table, &comparison.ours, child_expect(target, 0)->output);
    compare_functions(table, &comparison);
    return comparison;
}

#define start_shares(...) start(TRACEABLE, SHARES, __VA_ARGS__)
#define SHARES_BENCHMARK(name, ...)                                                                \
    BENCHMARK(name)                                                                                \
    {                                                                                              \
        compare(table, start_shares(__VA_ARGS__), ARGUMENTS(STOPFRAME));                           \
    }

SHARES_BENCHMARK(shares_call_200ns, "1", "200")
SHARES_BENCHMARK(shares_call_10us, "1", "10000")
SHARES_BENCHMARK(shares_call_1ms, "1", "1000000")
SHARES_BENCHMARK(shares_call_100ms, "1", "100000000")
SHARES_BENCHMARK(shares_threads_1, "1", SHORT_CALL)
SHARES_BENCHMARK(shares_threads_2, "2", SHORT_CALL)
SHARES_BENCHMARK(shares_threads_8, "8", SHORT_CALL)
SHARES_BENCHMARK(shares_threads_64, "64", SHORT_CALL)
SHARES_BENCHMARK(shares_lock_1, "1", "10000", "lock")
SHARES_BENCHMARK(shares_lock_2, "2", "10000", "lock")
SHARES_BENCHMARK(shares_lock_8, "8", "10000", "lock")
SHARES_BENCHMARK(shares_lock_64, "64", "10000", "lock")
SHARES_BENCHMARK(shares_migrating, "1", SHORT_CALL, "migrating")

BENCHMARK(shares_faults)
{
    struct comparison comparison =
        compare(table, start_shares("1", "4000", "faults"), ARGUMENTS(STOPFRAME));
    compare_kernel_time(table, &comparison);
}

#define ON_ALL_CORES scratch_printf("%u", g_get_num_processors()), SHORT_CALL, "pinned"

SHARES_BENCHMARK(shares_all_cores, ON_ALL_CORES)

static struct child *start_as_user(const char *const *arguments)
{
    const char *const *command = ARGUMENTS(install_copy(TRACEABLE), install_copy(SHARES));
    return child_start(joined(as_ordinary_user(), joined(command, arguments)));
}

BENCHMARK(shares_user)
{
    compare(table, start_as_user(ARGUMENTS("1", SHORT_CALL)),
            joined(as_ordinary_user(), ARGUMENTS(install_copy(STOPFRAME))));
}

/* Root could undo the niceness, and an idle core would hide it. */
BENCHMARK(shares_niced)
{
    compare(table, start_as_user(ARGUMENTS(ON_ALL_CORES)),
            joined(as_ordinary_user(), ARGUMENTS("nice", "-n", "19", install_copy(STOPFRAME))));
}
