/* The tracer process. It ticks, stops threads and copies their stacks, and does nothing that could
 * block while it holds one. When the requests pipe closes it finishes what it began, and exits. */
#pragma once

#include "sampler/tracer/protocol.h"

/* Call it in a freshly forked child. */
G_GNUC_NORETURN void tracer_main(const struct tracer_config *config, int requests, int messages);
