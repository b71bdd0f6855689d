/* The tables of waiting time by cause, object and call site, and of CPU time by system call. */
#pragma once

#include "symbolize/analysis/waits/wait_groups.h"
#include "symbolize/views/views.h"

struct waits_view {
    const struct view_request *request;
    const struct profile *profile;
    struct census *census;
    bool text_only; /* its tables stay out of csv and json */
};

void add_wait_table(const struct waits_view *view, enum wait_grouping grouping);

union cell crowd_cell(const struct waits_view *view, const struct crowd *crowd);

/* Empty for no function. */
union cell name_cell(const struct profile *profile, uint32_t function);
