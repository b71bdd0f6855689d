/* What a summary says of the kernel's part: its time, page faults, quotas and steal. */
#pragma once

#include "symbolize/analysis/concurrency/concurrency.h"
#include "symbolize/views/views.h"

/* Each of these adds a fact only where it matters. */
void add_fault_finding(const struct view_request *request);
void add_quota_finding(const struct view_request *request);
void add_steal_finding(const struct view_request *request);

/* User and kernel time, as a fact where they are known, and as a table for csv and json. */
void add_kernel_time(const struct view_request *request);
void add_kernel_time_table(const struct view_request *request);

/* "0.98 of 2 cores", or "0.25 of 0.25 cores (its cgroup's quota)". */
const char *describe_cores_at_work(const struct view_request *request,
                                   const struct concurrency *run);
