/* Finds the frame of x86 code that has no call-frame table, by following its instructions. */
#pragma once

#include "lib/arch/architecture.h"

bool x86_trace_frame(const struct architecture *architecture, const struct trace_query *query,
                     struct traced_frame *frame);
