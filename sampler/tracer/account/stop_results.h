/* Turns what the stoppers have taken into samples, and adds up what their stops did. */
#pragma once

#include "sampler/tracer/stop/stoppers.h"
#include "sampler/tracer/tasks/task_table.h"

struct stop_totals {
    struct record_cost cost;
    int64_t longest_pause_ns; /* that a tick costs any one thread */
};

void stop_result_account(struct task_table *table, struct stoppers *stoppers,
                         const struct stop_result *result, struct stop_totals *totals);
