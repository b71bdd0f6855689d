/* Formats numbers for people, whatever the locale. figure_us(n).text is valid to the end of the
 * expression that it is in. */
#pragma once

#include <stdint.h>

struct figure {
    char text[32];
};

/* Three digits or more, and a unit: "34.2 us", "8.12 s", "3600 s". */
struct figure figure_ns(double nanoseconds);
struct figure figure_us(uint64_t microseconds);

/* "1,234,567" */
struct figure figure_count(uint64_t count);

/* "12.3%" for 0.123. Only exactly 0 gives "0.0%", and no share below 1 gives "100.0%". */
struct figure figure_share(double share);
