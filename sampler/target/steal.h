/* The time that the host of a virtual machine takes from its cores. */
#pragma once

#include "lib/record/record.h"

/* Starts zeroed. */
struct steal_meter {
    bool has_reading;
    uint64_t read_at_us; /* by the recording's clock */
    uint64_t steal_ticks;
    uint64_t busy_ticks;
};

/* Takes the text of /proc/stat. True if there is a record of the time since the previous reading.
 * There is none where the clock has not moved, or on a machine that has never lost time so. */
bool steal_meter_add(struct steal_meter *meter, const char *text, uint64_t now_us,
                     struct record_steal *record);
