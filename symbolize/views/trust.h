/* How far a profile can be trusted, for the summary. */
#pragma once

#include "symbolize/views/views.h"

/* The error of a share of a half that rests on so many samples, at 95% confidence. */
double share_margin(double samples);

/* Facts about the samples, the stacks, the pauses and the names. */
void add_trust(const struct view_request *request);

/* For the modules with the most time in unnamed functions, the debug file that has the names. */
void add_wanted_debug_files(const struct view_request *request);

/* The same in one fact. The tree must have weight. */
void add_trust_finding(const struct view_request *request);
