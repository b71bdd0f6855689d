/* Every view that a report can show. */
#pragma once

#include "symbolize/views/views.h"

/* They are in the order of report_view_names. The first is the summary. */
extern const struct view *const views[];
