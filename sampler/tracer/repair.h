/* Undoes what a stop has done to the system call that a thread was in. */
#pragma once

#include "sampler/tracer/calls.h"
#include "sampler/tracer/trace.h"

/* The call that a stopped thread is leaving. Its number is -1 if there is none. */
struct system_call register_set_call(const struct register_set *set);

/* Call it before the release. It counts in cost what it mended, and what it could not. */
void repair_call(const struct trace_event *event, struct register_set *set,
                 const struct system_call *call, struct record_cost *cost);
