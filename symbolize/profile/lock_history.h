/* Turns the records of who holds which lock into the profile's holds. */
#pragma once

#include "symbolize/profile/profile.h"

struct lock_history;

struct lock_history *lock_history_create(void);
void lock_history_destroy(struct lock_history *locks);

/* The record is of the profile's last recording, whose processes and threads have no rows yet. */
void lock_history_add(struct lock_history *locks, const struct profile *profile,
                      struct record_lock record, uint64_t time_unix_us);

/* What was last known about an object. All zero if nothing was. */
struct record_lock lock_history_find(struct lock_history *locks,
                                     const struct profile_object *object);

/* Says that holds of the object's futex belong to this row of the final table of objects. */
void lock_history_assign(struct lock_history *locks, const struct profile_object *object,
                         uint32_t row);

/* Fills the profile's table of holds, once every object has been assigned. */
void lock_history_fill(const struct lock_history *locks, struct profile *profile);
