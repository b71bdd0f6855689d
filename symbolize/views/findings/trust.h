/* How far a profile can be trusted, for the summary. */
#pragma once

#include "symbolize/views/views.h"

/* Facts about the samples, the stacks, the pauses and the names. */
void add_trust(const struct view_request *request);

/* For the modules with the most time in unnamed functions, the debug file that has the names. */
void add_wanted_debug_files(const struct view_request *request);

/* How far the shares can be trusted, in one fact. The tree must have weight. */
void add_trust_finding(const struct view_request *request);
