/* The rules that hold between the records of one recording. */
#pragma once

#include "lib/record/record.h"

struct validator;

struct validator *validator_create(void);
void validator_destroy(struct validator *validator);

/* Whether record may come next. After a refusal the validator is good only for destroying. */
bool validator_admit(struct validator *validator, const struct record *record, GError **error);

/* The process of a thread that can have a sample now, or 0. */
uint64_t validator_live_process_of(const struct validator *validator, uint64_t thread);
