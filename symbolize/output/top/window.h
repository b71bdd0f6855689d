/* The inside of a live window, from which snapshots are taken. Times count from the start. */
#pragma once

#include "live.h"
#include "symbolize/output/top/glossary.h"
#include "symbolize/profile/weights/history.h"

struct live_thread {
    uint32_t tid;
    char *name;
    char *call;
    enum thread_state state;
    struct history history; /* closed once the thread has ended */
    GPtrArray *paths;       /* by interval, from glossary_path */
    uint64_t end_us;        /* UINT64_MAX while it lives */
};

/* What adds up over all threads, since the start. */
struct live_totals {
    uint64_t time_us;
    uint64_t ticks;
    /* The most that the processes' clocks have been ahead of their threads'. They are read at
     * different moments, so the plain difference goes up and down. */
    uint64_t unseen_cpu_us;
};

struct live_window {
    uint64_t span_us;
    struct glossary *glossary;
    GHashTable *threads;   /* by number; those that have ended stay while they have time here */
    GHashTable *processes; /* "name (pid)" by number */
    uint64_t cores;
    double quota_cores; /* the tightest of a cgroup over a process, as read at quota_at_us */
    uint64_t quota_at_us;
    struct stream_clock clock;
    struct live_totals now;
    int64_t clock_lead_us; /* that difference now */
    GArray *history;       /* of earlier totals, oldest first. The window starts at the first. */
    uint64_t sample_bytes;
    uint64_t next_trim_us;
};

/* 0 if there is none now. */
double live_window_quota_cores(const struct live_window *window);

/* The totals at the latest moment that lets the window have its whole span, or else its oldest. */
const struct live_totals *live_window_start(const struct live_window *window);

/* The path of time that no sample can carry. */
GBytes *live_unsampled_path(void);
