/* Decides from a thread's kernel stack whether it is inside a system call that a stop could
 * disturb: a transfer on a pipe, a terminal or a socket, or any call not known to be safe. */
#pragma once

#include "sampler/tracer/calls/calls.h"

/* One name for all variants of a call, such as sendfile and sendfile64. It is empty for no call. */
struct call_family {
    char name[32];
};

/* Takes the text of /proc/TID/stack, and the release that uname gives. The result is empty if the
 * thread may be stopped. */
struct call_family avoided_call_on_stack(const char *kernel_stack, const char *release);

/* The call that the stack names, whether it is avoided or not. */
struct call_family call_on_stack(const char *kernel_stack);

/* Takes a call's name as the system's headers have it, or as the kernel's source does. */
struct call_family call_family_of(const char *name);
