/* Turns the records of who holds which lock into the profile's holds. */
#pragma once

#include "symbolize/profile/profile.h"

struct hold_log;

struct hold_log *hold_log_create(void);
void hold_log_destroy(struct hold_log *log);

/* The record's process and holder are rows of the profile. */
void hold_log_add(struct hold_log *log, struct record_lock record, uint64_t time_unix_us);

/* What was last known about an object. All zero if nothing was. */
struct record_lock hold_log_find(struct hold_log *log, const struct profile_object *object);

/* Says that holds of the object's futex belong to this row of the final table of objects. */
void hold_log_assign(struct hold_log *log, const struct profile_object *object, uint32_t row);

void hold_log_fill(const struct hold_log *log, struct profile *profile);
