/* The table of threads, which the summary shows too. */
#pragma once

#include "symbolize/analysis/times.h"
#include "symbolize/views/views.h"

/* Shows the first `count` rows of a ranking from thread_times. */
void add_thread_table(const struct view_request *request, const GArray *ranking, unsigned count);
