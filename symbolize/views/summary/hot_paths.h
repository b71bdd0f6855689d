/* The call tree at a glance, for the summary. */
#pragma once

#include "symbolize/views/views.h"

/* A table of the paths above the request's threshold, with each run of calls in one row. */
void add_hot_paths(const struct view_request *request);
