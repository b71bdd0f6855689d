/* Durations and rates as people type them. A bad value is misuse of the named option. */
#pragma once

#include <argp.h>
#include <stdint.h>

/* "10", "0.5", "250ms", "30s", "5m", "1h30m": in nanoseconds, above zero. */
int64_t parse_duration_ns(const struct argp_state *state, const char *option, const char *text);

/* The same, or zero. */
int64_t parse_offset_ns(const struct argp_state *state, const char *option, const char *text);

/* "5", "0.5%": as a share, above 0 and up to 1. */
double parse_percentage(const struct argp_state *state, const char *option, const char *text);

/* "100", "99.5Hz", "1k": as the nanoseconds between two events. */
int64_t parse_rate_interval_ns(const struct argp_state *state, const char *option,
                               const char *text);

/* "4096", "500kB", "10M", "1GiB": in bytes. Only the units with an i are powers of 1,024. */
uint64_t parse_size_bytes(const struct argp_state *state, const char *option, const char *text);
