/* Numbers as people read them, whatever the locale. A result lasts to the end of its expression. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[32];
};

/* Three digits or more, and a unit: "34.2 us", "8.12 s", "3600 s". */
struct quantity quantity_ns(double nanoseconds);
struct quantity quantity_us(uint64_t microseconds);

/* "1,234,567" */
struct quantity quantity_count(uint64_t count);

/* "12.3%" for 0.123. Only nothing reads "0.0%", and only everything "100.0%". */
struct quantity quantity_share(double share);
