/* Adds records of what limits the target's CPU time to the tracer's: cgroups and steal time. */
#pragma once

#include "lib/record/record.h"

struct cpu_supply;

struct cpu_supply *cpu_supply_create(struct record_sink sink);
void cpu_supply_destroy(struct cpu_supply *supply);

/* Passes the record on to the sink, with any of its own. A reading shows the present, so none is
 * made while the records lag behind. */
void cpu_supply_add(struct cpu_supply *supply, const struct record *record, bool is_late);
