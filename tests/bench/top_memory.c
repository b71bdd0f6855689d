/* The memory of top's window after one hour and after four, of a made-up target in which every
 * stack is new and a thread is replaced every second. */
#include <malloc.h>

#include "live.h"
#include "tests/bench/harness/benchmark.h"

enum {
    TICKS_PER_SECOND = 100,
    DEPTH = 10,
};

#define add(window, ...) live_window_add(window, &(struct record){__VA_ARGS__})

static double held_mib(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd) / (1 << 20);
}

static void pass_hours(struct live_window *window, uint64_t first, uint64_t end)
{
    for (uint64_t second = first * 3600; second < end * 3600; second++) {
        add(window, RECORD_THREAD, .thread = {second + 1, 1, second + 1, "worker"});
        for (uint64_t tick = 1; tick <= TICKS_PER_SECOND; tick++) {
            add(window, RECORD_TICK, .tick = {.elapsed_us = 10000, .taken = 1});
            for (int level = 0; level < DEPTH; level++)
                add(window, RECORD_STACK, .stack = {.location = 1, .caller_distance = level > 0});
            add(window, RECORD_SAMPLE,
                .sample = {.thread = second + 1,
                           .stack = (second * TICKS_PER_SECOND + tick) * DEPTH,
                           .cpu_us = 10000});
        }
        add(window, RECORD_THREAD_END, .thread_end = {.thread = second + 1});
    }
}

BENCHMARK(top_memory)
{
    double before_mib = held_mib();
    struct live_window *window = live_window_create(UINT64_C(10) * G_USEC_PER_SEC);
    add(window, RECORD_LOCATION, .location = {.address = 1});
    pass_hours(window, 0, 1);
    double early_mib = held_mib() - before_mib;
    pass_hours(window, 1, 4);
    table_add(table,
              (struct figure){"top's window after 4 simulated hours", "MiB",
                              held_mib() - before_mib, "after 1", early_mib, RATIO_AT_MOST, 1.05});
    live_window_destroy(window);
}
