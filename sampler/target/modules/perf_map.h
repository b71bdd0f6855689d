/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. The path and the id are those
 * of the process's own namespaces. */
#pragma once

#include <sys/types.h>

#include "lib/elf/symbols/symbol_table.h"

struct jit_function {
    struct symbol symbol;
    uint64_t number, module; /* in the recording; 0 until it is recorded */
    int64_t since_unix_ns;   /* before this, its address may have been another function's */
};

struct perf_map;

struct perf_map *perf_map_create(void);
void perf_map_destroy(struct perf_map *map);

/* Reads the lines that the file has gained. A line replaces all earlier ones that it overlaps.
 * tid is any live thread of the process. The time, by the coarse clock that stamps files, is that
 * of the stack to be named. */
void perf_map_update(struct perf_map *map, pid_t tid, int64_t taken_unix_ns);

/* NULL if no line covers the address, or if the line may have replaced another since that time.
 * Valid until the next update. */
struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address);
