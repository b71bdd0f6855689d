/* Every view that a report can show. */
#pragma once

#include "symbolize/views/views.h"

/* They are in the order of report_view_names. The first is the summary. */
extern const struct view *const views[];

/* The view with this index. But core files have no time to sum up, so their summary is their
 * stacks. */
const struct view *view_for_profile(const struct profile *profile, size_t index);
