/* The table of functions, which the summary shows too. */
#pragma once

#include "symbolize/analysis/times.h"
#include "symbolize/views/views.h"

/* The self and total time of a function, their parts in user code and in the kernel, its name and
 * where it is. */
struct block *add_function_table(const struct view_request *request);
void add_function_row(const struct view_request *request, struct block *table,
                      const struct code_time *time);
