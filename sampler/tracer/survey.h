/* Looks at threads through procfs, without disturbing them. A sleeper is sampled where it lies. */
#pragma once

#include "sampler/tracer/roster.h"

/* Samples the thread if that can be done without a stop, or ends it if it is gone. True if it needs
 * a stop. A sleeper that has not moved since its last sample needs nothing. */
bool survey_thread(struct roster *roster, struct thread *thread, enum stop_policy policy);

/* Around a long time without ticks, so that no stack is charged with what happened in it. */
void survey_open_gap(struct roster *roster);
void survey_close_gap(struct roster *roster);

/* Keeps the registers that a stop has shown, if the thread was stopped in order to get them. */
void thread_learn_registers(struct thread *thread, const struct snapshot *snapshot);

/* Whether the thread was lately seen asleep at this very instruction and depth. */
bool thread_has_slept_at(const struct thread *thread, uint64_t pc, uint64_t sp);
