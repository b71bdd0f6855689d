/* Watches the locks that threads sleep on, and reports who holds them. A sleeper costs nothing from
 * tick to tick, but its lock can change hands meanwhile, so it is the lock that is looked at. */
#pragma once

#include "sampler/tracer/roster.h"

/* The thread is asleep in this call, until locks_forget_wait. */
void locks_note_wait(struct thread *thread, const struct system_call *call);
void locks_forget_wait(struct thread *thread);

/* While a thread that was running is stopped: what it holds now, it holds on the stack just taken.
 */
void locks_note_stop(struct roster *roster, struct thread *thread);

/* Reports that, once the thread has been released and its sample sent. */
void locks_note_sample(struct roster *roster, struct thread *thread);

/* After the stops of a tick. */
void locks_report(struct roster *roster);
