/* What the summary and the ranks view both say of a parallel job. */
#pragma once

#include "symbolize/analysis/ranks/straggler.h"
#include "symbolize/views/views.h"

/* How the time divides, and who the straggler is. */
void add_rank_findings(const struct view_request *request, const struct job *job,
                       const struct straggler *straggler);

/* The same for a summary, if it is of one. */
void add_job_findings(const struct view_request *request);
