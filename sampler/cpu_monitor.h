/* Adds records of what limits the target's CPU time to the tracer's: cgroups and steal time. */
#pragma once

#include "lib/record/record.h"

struct cpu_monitor;

struct cpu_monitor *cpu_monitor_create(struct record_sink sink);
void cpu_monitor_destroy(struct cpu_monitor *monitor);

/* Passes the record on to the sink, with any of its own. A reading shows the present, so none is
 * made while the records lag behind. */
void cpu_monitor_add(struct cpu_monitor *monitor, const struct record *record, bool is_late);
