/* What the stacks view says of the processes that were read from core files. */
#pragma once

#include "symbolize/analysis/stack_groups.h"
#include "symbolize/views/views.h"

/* For each: the signal and where it came, and whether the file was cut short. */
void add_core_file_text(const struct view_request *request, const struct stack_groups *groups);

/* The same as the table "cores", which stopframe-dump(1) documents. */
void add_core_file_data(const struct view_request *request, const struct stack_groups *groups);

/* Such as "SIGSEGV", for the thread that took the signal of a core. Else empty. */
const char *signal_of_thread(const struct view_request *request, uint32_t thread);
