/* The tracer process. Its main thread scans, plans and accounts, and never calls ptrace. Its
 * stoppers stop threads and copy their stacks. When the requests pipe closes it finishes what it
 * began, and exits. */
#pragma once

#include "sampler/tracer/link/protocol.h"

/* Call it in a freshly forked child. */
G_GNUC_NORETURN void tracer_main(const struct tracer_config *config, int requests, int messages);
