/* The system call that a stopped thread is leaving. */
#pragma once

#include "lib/arch/register_set.h"
#include "sampler/tracer/calls.h"

/* Its number is -1 if there is none. */
static inline struct system_call register_set_call(const struct register_set *set, pid_t tid)
{
    struct raw_call call = register_set_raw_call(set);
    return call_identify(set->architecture, tid, call.number, call.arguments);
}
