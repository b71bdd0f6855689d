/* The memory of top's window after one hour and after four, of a made-up target in which every
 * stack is new and a thread is replaced every second. */
#include <malloc.h>

#include "tests/bench/harness/benchmark.h"
#include "top_view.h"

enum {
    TICKS_PER_SECOND = 100,
    DEPTH = 10,
    SECONDS_TO_FORGET = 120, /* about RECORD_FORGET_INTERVAL definitions, as in the sampler */
};

#define add(view, ...) top_view_add(view, &(struct record){__VA_ARGS__})

static double held_mib(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}

static void pass_hours(struct top_view *view, uint64_t first, uint64_t end)
{
    for (uint64_t second = first * 3600; second < end * 3600; second++) {
        if (second % SECONDS_TO_FORGET == 0) {
            add(view, .type = RECORD_FORGET);
            add(view, RECORD_LOCATION, .location = {.address = 1});
        }
        uint64_t location = second / SECONDS_TO_FORGET + 1;
        add(view, RECORD_THREAD, .thread = {second + 1, 1, second + 1, "worker"});
        for (uint64_t tick = 1; tick <= TICKS_PER_SECOND; tick++) {
            add(view, RECORD_TICK, .tick = {.elapsed_us = 10000, .taken = 1});
            for (int level = 0; level < DEPTH; level++)
                add(view, RECORD_STACK,
                    .stack = {.location = location, .caller_distance = level > 0});
            add(view, RECORD_SAMPLE,
                .sample = {.thread = second + 1,
                           .stack = (second * TICKS_PER_SECOND + tick) * DEPTH,
                           .cpu_us = 10000,
                           .period_us = 10000});
        }
        add(view, RECORD_THREAD_END, .thread_end = {.thread = second + 1});
    }
    top_view_refresh(view);
}

BENCHMARK(top_memory)
{
    double before_mib = held_mib();
    struct top_view *view =
        top_view_create(UINT64_C(10) * G_USEC_PER_SEC, (struct top_settings){0});
    add(view, RECORD_START, .start = {.host = "", .version = "", .has_accounts = true});
    add(view, RECORD_PROCESS, .process = {1, 1, .name = "app", .command = "app"});
    pass_hours(view, 0, 1);
    double early_mib = held_mib() - before_mib;
    pass_hours(view, 1, 4);
    table_add(table,
              (struct figure){"top's window after 4 simulated hours", "MiB",
                              held_mib() - before_mib, "after 1", early_mib, RATIO_AT_MOST, 1.05});
    top_view_destroy(view);
}
