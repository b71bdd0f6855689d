/* Finds threads that wait for each other in a circle. One tick proves nothing, since threads and
 * locks are read one after another. So a cycle counts only if a second tick found every thread
 * unchanged and every lock with the same holder, and if no wait has a time limit. */
#pragma once

#include "symbolize/profile/final_states.h"

struct lock_cycle {
    uint32_t first_thread; /* following the holders from it leads back to it */
    uint32_t length;
    uint32_t followers; /* threads outside it that wait for it, directly or not */
};

/* Rows of struct lock_cycle, from 1: those that have a selected thread or follower. */
GArray *lock_cycles_find(const struct profile *profile, const struct final_state *final_states);
