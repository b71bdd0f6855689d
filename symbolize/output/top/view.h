/* The state of a top_view: a snapshot of the window, and what the user has chosen to see of it. */
#pragma once

#include "profile_builder.h"
#include "symbolize/output/top/ranking.h"

/* What the target's cgroups allow. 0 means no limit. */
struct core_limits {
    uint64_t cpuset_cores;
    double quota_cores; /* the tightest, as read at quota_at_us */
    uint64_t quota_at_us;
};

struct top_view {
    struct profile_builder *builder;
    uint64_t clock_us;
    struct core_limits latest_limits;
    /* As of the last refresh: */
    struct profile *profile;
    struct core_limits limits;
    GArray *threads; /* of struct thread_time, the busiest first */
    /* The user's choices, and what follows from them: */
    struct top_settings settings;
    struct ranking ranking;
    GArray *callees;              /* as for rank_functions */
    unsigned cursor;              /* a row of the ranking */
    struct function_key followed; /* the function that the cursor stays with */
    bool paused;
    bool shows_help;
    char *notice;
    /* As the last screen had them: */
    unsigned first_row;
    unsigned page_rows;
};

static inline const struct thread_time *top_thread_time(const struct top_view *view, unsigned index)
{
    return &g_array_index(view->threads, struct thread_time, index);
}

static inline const struct profile_thread *top_thread(const struct top_view *view, unsigned index)
{
    return profile_thread(view->profile, top_thread_time(view, index)->thread);
}

/* The index of the chosen thread, or -1. */
int top_view_chosen_thread(const struct top_view *view);
