/* Turns a timeline into rows of its profile: processes, threads, and samples with their weights as
 * stopframe-report(1) describes them. */
#pragma once

#include "symbolize/profile/timeline.h"

/* Ends whatever is still alive, adds the rows, and destroys the timeline. The first skipped_us of
 * the recording are left out, as by a slice. */
void timeline_finish(struct timeline *timeline, uint64_t skipped_us);
