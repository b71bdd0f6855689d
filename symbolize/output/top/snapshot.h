/* A live window as it was at one moment, with weights as in a report. */
#pragma once

#include "symbolize/output/top/window.h"

struct snapshot_thread {
    uint32_t tid;
    enum thread_state state; /* THREAD_STATE_LIMIT once it has ended */
    char *name;
    char *call;
    uint32_t function; /* that it runs, or else that called into the module where it waits */
    uint64_t weight_us[MODE_LIMIT];
};

struct weighed_path {
    GBytes *path;
    uint32_t tid; /* 0 for threads that were never seen */
    uint64_t weight_us[MODE_LIMIT];
};

struct live_snapshot {
    const struct glossary *glossary;
    char *title; /* the processes */
    uint64_t clock_us;
    uint64_t span_us;
    uint64_t ticks;
    uint64_t cores;
    double quota_cores; /* 0 for none */
    uint64_t cpu_us;
    double overhead; /* the largest share of the span for which a thread was held */
    GArray *threads; /* the busiest first */
    GArray *paths;
};

/* The window must outlive it. */
struct live_snapshot *live_snapshot_take(const struct live_window *window);
void live_snapshot_destroy(struct live_snapshot *snapshot);
