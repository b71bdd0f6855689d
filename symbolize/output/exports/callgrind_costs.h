/* A profile as Callgrind sees one: costs at places in functions, and on the calls made there. */
#pragma once

#include "symbolize/profile/profile.h"

struct callgrind_cost {
    /* Frame 0, of function 0, stands for a root that calls every outermost function. */
    uint32_t frame;
    uint32_t callee; /* a function; 0 for the time in the frame itself */
    uint32_t location;
    uint64_t weight_us[MODE_LIMIT];
};

struct callgrind_costs {
    GArray *rows;       /* of struct callgrind_cost, in the order of their functions */
    const char **files; /* by function: the one that it is listed under; empty if unknown */
};

/* A reader takes a function's inclusive cost to be that of all calls to it. So a call has no cost
 * where its callee is already on the stack. Fails only beyond limit_caller_steps. */
bool callgrind_costs_init(struct callgrind_costs *costs, const struct profile *profile,
                          GError **error);
void callgrind_costs_deinit(struct callgrind_costs *costs);
