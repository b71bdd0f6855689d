/* Measures steal time: the time that the host of a virtual machine takes from its cores. */
#pragma once

#include "lib/record/record.h"
#include "sampler/target/procfs/text.h"

/* Starts zeroed. */
struct steal_meter {
    bool has_reading;
    uint64_t read_at_us; /* by the recording's clock */
    struct core_ticks ticks;
};

/* Takes the text of /proc/stat. Returns true with a record for the time since the previous reading,
 * or false if the clock has not moved or the machine has never had any steal time. */
bool steal_meter_add(struct steal_meter *meter, const char *text, uint64_t now_us,
                     struct record_steal *record);
