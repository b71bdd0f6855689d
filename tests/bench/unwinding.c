/* The cached unwinder against libunwind, both warm, on the same copied stacks. */
#include <signal.h>

#include "sampler/unwind/process_code.h"
#include "tests/bench/harness/captures.h"
#include "tests/bench/harness/offline_libunwind.h"
#include "tests/bench/harness/redis.h"

#define ROUND_NS (50 * NS_PER_MS)

enum {
    STACKS = 500,
    ROUNDS = 11,
};

struct contest {
    struct captures captures;
    struct code code;
    struct rule_cache *rules;
    struct offline_libunwind *libunwind;
};

/* The stack is valid until the same function is called again. */
typedef const struct call_stack *unwinder(const struct contest *contest, unsigned index);

static const struct snapshot *snapshot_at(const struct contest *contest, unsigned index)
{
    return &g_array_index(contest->captures.snapshots, struct snapshot, index);
}

static const struct call_stack *by_cached(const struct contest *contest, unsigned index)
{
    static struct call_stack stack;
    unwind(snapshot_at(contest, index), &contest->code, contest->rules, &stack);
    return &stack;
}

static const struct call_stack *by_libunwind(const struct contest *contest, unsigned index)
{
    static struct call_stack stack;
    offline_libunwind_walk(contest->libunwind, snapshot_at(contest, index), &stack);
    return &stack;
}

static unsigned count_agreements(const struct contest *contest)
{
    unsigned count = 0;
    for (unsigned index = 0; index < STACKS; index++) {
        const struct call_stack *ours = by_cached(contest, index);
        const struct call_stack *theirs = by_libunwind(contest, index);
        count += ours->end == STACK_WHOLE && ours->depth == theirs->depth &&
                 memcmp(ours->addresses, theirs->addresses, ours->depth * sizeof(uint64_t)) == 0;
    }
    return count;
}

static double ns_a_frame(const struct contest *contest, unwinder *walk)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0;
    double frames = 0;
    while (spent_ns < ROUND_NS) {
        for (unsigned index = 0; index < STACKS; index++)
            frames += walk(contest, index)->depth;
        spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
    return (double)spent_ns / frames;
}

static void compare(struct table *table, const char *program, const struct child *target)
{
    struct contest contest = {captures_take(target->pid, STACKS), .rules = rule_cache_create()};
    contest.code = process_code(contest.captures.space);
    contest.libunwind = offline_libunwind_create(contest.captures.space);
    unsigned agreements = count_agreements(&contest); /* and both are now warm */
    kill(target->pid, SIGSTOP);
    struct series ours = {0}, theirs = {0};
    for (unsigned round = 0; round < ROUNDS; round++) {
        series_add(&ours, ns_a_frame(&contest, by_cached));
        series_add(&theirs, ns_a_frame(&contest, by_libunwind));
    }
    table_add(table,
              (struct figure){scratch_printf("a frame of %s", program), "ns", series_median(&ours),
                              "libunwind", series_median(&theirs), TIMES_LESS, 30});
    table_add(table, (struct figure){"stacks whole, with the same frames", "%",
                                     100.0 * agreements / STACKS, "all", 100, RATIO_AT_LEAST, 1});
}

BENCHMARK(unwind_deep)
{
    struct child *target = start_target(TRACEABLE, BENCH_TARGET("clock_loop"), "1");
    compare(table, "a 36-frame stack", target);
}

BENCHMARK(unwind_redis)
{
    compare(table, "redis-server", start_loaded_redis(table));
}
