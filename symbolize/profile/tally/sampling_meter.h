/* Works out struct sampling_totals from valid records. */
#pragma once

#include "tally.h"

struct sampling_meter;

struct sampling_meter *sampling_meter_create(void);
void sampling_meter_destroy(struct sampling_meter *meter);

/* One recording may follow another. Their durations and counts add up, the overhead is the largest
 * of theirs, and the interval is 0 if they differ in it. */
void sampling_meter_add(struct sampling_meter *meter, const struct record *record);

struct sampling_totals sampling_meter_totals(const struct sampling_meter *meter);
