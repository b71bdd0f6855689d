/* Calls that move data through a pipe, a terminal or a socket. A stop in the middle of one cuts it
 * short, and its repair has risks of its own. So where the tracer may read kernel stacks, it looks
 * first and does not stop a thread there. The tick goes to the thread's next sample in that call.
 */
#pragma once

#include "sampler/tracer/calls.h"

enum {
    STREAM_CALL_COUNT = 10,
    NO_STREAM_CALL = -1,
};

/* Takes the text of /proc/TID/stack of a thread that has lost its core. Returns a number below
 * STREAM_CALL_COUNT if it is in the middle of such a call. */
int stream_call_on_stack(const char *kernel_stack);

/* The same number for a call that a sample found, whatever its descriptor is. */
int stream_call_number(const struct system_call *call);
