/* The functions of a snapshot, or the callers of some, in order. */
#pragma once

#include "symbolize/output/top/snapshot.h"

/* For a caller, both times are those of the function that it was asked about. */
struct ranked_function {
    uint32_t function;
    uint64_t self_us;
    uint64_t total_us;
};

struct ranking {
    GArray *rows;
    uint64_t total_us; /* of the mode and the thread */
};

/* callees holds uint32_t: a function, one that calls it, one that calls that, and so on. If there
 * are any, the rows are the callers of the last. The innermost call of the first one counts. */
struct ranking rank_functions(const struct live_snapshot *snapshot, struct board_settings settings,
                              const GArray *callees);
