/* The inside of a live window, from which snapshots are taken. Times count from the start. */
#pragma once

#include "live.h"
#include "symbolize/live/glossary.h"
#include "symbolize/profile/cpu_spreader.h"

struct live_sample {
    uint64_t time_us;
    uint64_t cpu_us;   /* as recorded, so used before time_us */
    uint64_t queue_us; /* after time_us, where it was running and so is the next one */
    uint64_t pause_ns;
    GBytes *path; /* from glossary_path */
    enum thread_state state;
};

struct live_thread {
    uint32_t tid;
    char *name;
    char *call;
    GArray *samples; /* oldest first; each lasts until the next, and the last until end_us */
    uint32_t first_key;
    GArray *credits_us; /* of uint64_t: the CPU time that has been spread to each sample */
    struct cpu_spreader spreader;
    uint64_t end_us;      /* UINT64_MAX while it lives */
    uint64_t last_cpu_us; /* between its last sample and its end */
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
    struct live_totals now;
    int64_t clock_lead_us; /* that difference now */
    GArray *history;       /* of earlier totals, oldest first. The window starts at the first. */
    uint64_t sample_bytes;
    uint64_t next_trim_us;
};

/* The totals at the latest moment that lets the window have its whole span, or else its oldest. */
const struct live_totals *live_window_start(const struct live_window *window);

/* By sample: what the thread's spreader has given it, and would if it ended now. */
GArray *live_thread_credits(const struct live_thread *thread);
