/* Durations and rates as people type them. A bad value is misuse of the named option. */
#pragma once

#include <stdint.h>

/* "10", "0.5", "250ms", "30s", "5m", "1h30m": in nanoseconds, above zero. */
int64_t parse_duration_ns(const char *option, const char *text);

/* The same, or zero. */
int64_t parse_offset_ns(const char *option, const char *text);

/* The rest are for a command_option's `take`. This one is parse_duration_ns. */
void take_duration(const char *option, const char *text, void *duration_ns);

/* "5", "0.5%": as a double, above 0 and up to 1. */
void take_percentage(const char *option, const char *text, void *share);

/* "100", "99.5Hz", "1k": as an int64_t, the time between two events. */
void take_rate(const char *option, const char *text, void *interval_ns);

/* "4096", "500kB", "10M", "1GiB": as a uint64_t. Only the units with an i are powers of 1,024. */
void take_size(const char *option, const char *text, void *size_bytes);
