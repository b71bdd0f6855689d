/* Gives the nodes and functions of a comparison their times, run by run, and their noise. */
#pragma once

#include "symbolize/analysis/diff/comparison.h"

/* The sides are matched. The runs have their scales, and get the rest. */
void weigh_sides(struct comparison *comparison, double assumed_spread);
