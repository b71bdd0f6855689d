/* Starts the command to be profiled, as a child of the tracer. */
#pragma once

#include "sampler_options.h"

/* Returns its pid once it has exec'd, or 0 with errno set. It starts with the signal mask of the
 * options and with child_action for SIGCHLD; call this before changing anything else it inherits.
 */
pid_t launch_command(const struct sampler_options *options, const struct sigaction *child_action);
