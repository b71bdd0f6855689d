/* Checks a stream of records against the rules in stopframe-rec(5). The rules for single fields are
 * in the table in fields.c, and those that relate several fields are in validator.c. */
#pragma once

#include "lib/record/record.h"

struct validator;

struct validator *validator_create(void);
void validator_destroy(struct validator *validator);

/* Fails if the record may not come next. After a failure the validator can only be destroyed. */
bool validator_check(struct validator *validator, const struct record *record, GError **error);

/* The process of a thread, or 0 if the thread is not defined or either has ended. */
uint64_t validator_live_process_of(const struct validator *validator, uint64_t thread);
