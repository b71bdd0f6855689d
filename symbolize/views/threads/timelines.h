/* A line of marks for each thread, that shows when it worked. */
#pragma once

#include "symbolize/views/views.h"

void add_timelines(const struct view_request *request);
