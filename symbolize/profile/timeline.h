/* Follows the clock of one recording: adds it to a profile with its processes, threads and samples,
 * and gives each sample its weights as stopframe-report(1) describes them. */
#pragma once

#include "symbolize/profile/hold_log.h"
#include "symbolize/profile/merger.h"

struct timeline;

struct timeline *timeline_create(struct profile *profile, const struct merger *merger,
                                 struct hold_log *holds, const char *title);

/* Takes valid records. */
void timeline_add(struct timeline *timeline, const struct record *record);

/* Ends whatever is still alive, and frees the timeline. */
void timeline_finish(struct timeline *timeline);
