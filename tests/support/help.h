/* What the program's own help lists. For scratch tests. Each list ends with NULL. */
#pragma once

#include "tests/support/child.h"

/* The first group of each match of a pattern, in which ^ and $ match at each line. */
const char *const *all_matches(const char *text, const char *pattern);

const char *const *help_commands(void);

/* With their dashes. */
const char *const *help_long_options(const char *command);
