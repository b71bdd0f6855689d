/* Finds the frame layout of x86 code that has no call-frame table, by following its instructions.
 */
#pragma once

#include "lib/arch/architecture.h"

bool x86_analyze_frame(const struct architecture *architecture, const struct frame_query *query,
                       struct frame_layout *frame);
