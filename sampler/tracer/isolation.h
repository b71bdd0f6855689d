/* Sets the tracer apart from the command that forked it. */
#pragma once

#include <stdbool.h>

/* Without "stopframe" in it, so that `pkill -9 stopframe` lets it finish its work. */
#define TRACER_NAME "sf-tracer"

/* Whether the kernel lets a thread choose a short time slice. The caller must run under
 * SCHED_OTHER. */
bool kernel_has_short_slices(void);

/* Whether the caller's threads preempt an ordinary thread as soon as they wake. */
bool preemption_is_assured(void);

/* Gives the process a name and a session of its own, so that nothing aimed at the command or its
 * terminal reaches it, and makes it quick to wake. Closes every descriptor but the two given, which
 * may get new numbers. */
void isolate_tracer(int *first, int *second);
