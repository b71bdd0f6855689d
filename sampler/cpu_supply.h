/* Adds to the tracer's records those of what limits the target's CPU time: cgroups and steal. */
#pragma once

#include "lib/record/record.h"

struct cpu_supply;

struct cpu_supply *cpu_supply_create(struct record_sink sink);
void cpu_supply_destroy(struct cpu_supply *supply);

/* Passes the record on to the sink, with any of its own. What it reads is the present, so it puts
 * off a reading while the records are late. */
void cpu_supply_add(struct cpu_supply *supply, const struct record *record, bool is_late);
