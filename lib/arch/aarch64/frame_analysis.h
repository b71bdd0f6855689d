/* Reads the layout and the size of a frame from A64 instructions. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

bool aarch64_analyze_frame(const struct architecture *architecture, const struct frame_query *query,
                           struct frame_layout *frame);
struct frame_size aarch64_frame_size(const struct architecture *architecture,
                                     struct memory_range function, uint64_t address);
