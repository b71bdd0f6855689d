/* The calls in whose middle a thread is not stopped, where its kernel stack can be read: transfers
 * on a pipe, a terminal or a socket, and any call that is not known to be safe. */
#pragma once

#include "sampler/tracer/calls.h"

/* It is the same for all variants of a call, and empty for none. */
struct call_family {
    char name[32];
};

/* For the text of /proc/TID/stack, and the release that uname gives. Empty if the thread may be
 * stopped. */
struct call_family avoided_call_on_stack(const char *kernel_stack, const char *release);

/* For a call's name in the system's headers, or in the kernel's source. */
struct call_family call_family_of(const char *name);
