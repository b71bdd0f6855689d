/* A comparison as one page, with a differential flame graph and a table of functions. */
#pragma once

#include <stdio.h>

#include "symbolize/analysis/diff/comparison.h"

/*  Errors of the stream are left in it. */
void write_diff_html(const struct comparison *comparison, FILE *stream);
