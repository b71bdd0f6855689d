/* Says in a sentence what a wait was: "teller waited 1.90 s for ledger_lock, held by hog in
 * rebuild_index". Results are freed with g_free. */
#pragma once

#include "symbolize/analysis/waits/contention.h"
#include "symbolize/analysis/waits/wait_groups.h"

/* brief leaves the template arguments out of functions' names. */
char *contest_verdict(const struct contention *contention, uint32_t row, bool brief);
char *wait_verdict(const struct profile *profile, const struct census *census,
                   const struct wait_group *group, bool brief);

/* The program's innermost function on a stack. One without a name is placed under a caller. */
char *site_name(const struct profile *profile, uint32_t stack, bool brief);

/* "running", "waiting: socket" and the like; empty if the holder was not seen. Not to be freed. */
const char *activity_name(uint32_t activity);
