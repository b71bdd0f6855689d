/* Three-way comparison of numbers, for sorting. */
#pragma once

/* -1, 0 or 1. Each argument is evaluated twice. Chain several keys with ?:. */
#define COMPARE(left, right) (((left) > (right)) - ((left) < (right)))
