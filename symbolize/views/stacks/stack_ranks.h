/* What the stacks view says of a group of threads, and of the ranks of a parallel job. */
#pragma once

#include "symbolize/analysis/stack_groups.h"
#include "symbolize/views/views.h"

/* "running", "waiting for a lock", "in MPI_Barrier" and the like. */
const char *group_activity(const struct stack_groups *groups, const struct stack_group *group,
                           struct document *document);

/* "ranks 0, 1, 3", of those that have a thread in the group; NULL if none has. Free it with g_free.
 */
char *group_rank_phrase(const struct stack_groups *groups, const struct stack_group *group);

/* A line for each place that ranks are at, and a warning about the few that are apart from the
 * many. It adds nothing unless there are several ranks. */
void add_rank_overview(const struct view_request *request, const struct stack_groups *groups);
