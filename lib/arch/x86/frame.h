/* Reads a frame's layout off a symbolic machine. Each is false if the machine does not show it. */
#pragma once

#include "lib/arch/x86/machine.h"

/* The frame where the machine is, after it has run from the function's entry. */
bool x86_describe_arrival(const struct x86_machine *machine, struct traced_frame *frame);

/* The frame where the machine started, now that the return address lies extra_words from the top.
 */
bool x86_describe_return(const struct x86_machine *machine, unsigned extra_words,
                         struct traced_frame *frame);
