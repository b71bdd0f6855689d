/* The few sentences that a summary leads with. */
#pragma once

#include "symbolize/views/views.h"

/* Where the time went, the worst wait, how parallel the run was, and how far that can be trusted.
 */
bool add_findings(const struct view_request *request, GError **error);

/* Whether the target is better understood by its waits. */
bool hardly_ran(const struct profile *profile);

/* Adds nothing unless the recording ends in one. */
void add_deadlock_finding(const struct view_request *request);
