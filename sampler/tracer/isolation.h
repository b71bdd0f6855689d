/* Sets the tracer apart from the command that forked it. */
#pragma once

#include <stdbool.h>

/* Without "stopframe" in it, so that `pkill -9 stopframe` lets it finish its work. */
#define TRACER_NAME "sf-tracer"

/* Whether the tracer can have the slice that makes it quick to wake. Ask under SCHED_OTHER. */
bool kernel_has_short_slices(void);

/* Whether the caller's threads, when they wake, can count on taking a core from an ordinary one. */
bool preemption_is_assured(void);

/* Gives the process a name and a session of its own, so that nothing aimed at the command or its
 * terminal reaches it, and makes it quick to wake. Closes every descriptor but the two given, which
 * may get new numbers. */
void isolate_tracer(int *first, int *second);
