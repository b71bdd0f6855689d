/* The stacks view as csv and json have it. stopframe-dump(1) documents every field. */
#pragma once

#include "symbolize/analysis/stack_groups.h"
#include "symbolize/views/views.h"

/* The threads and frames of the first so many groups, and every cycle. */
void add_stack_data(const struct view_request *request, const struct stack_groups *groups,
                    unsigned count);
