/* A comparison as one flame graph in SVG. A frame has room for the larger of the old and the new
 * time of everything in it, so that what is gone can still be seen. */
#pragma once

#include <stdio.h>

#include "symbolize/analysis/diff/comparison.h"

/*  Errors of the stream are left in it. */
void write_change_graph(const struct comparison *comparison, FILE *stream);
