/* The names that a JIT compiler gives its code: in a jitdump file if it has mapped one, and
 * otherwise in /tmp/perf-PID.map. The paths and the id are those of the process's own namespaces.
 */
#pragma once

#include <sys/types.h>

#include "lib/elf/symbols/symbol_table.h"
#include "sampler/target/modules/jitdump.h"

struct jit_function {
    struct symbol symbol;
    uint64_t number, module; /* in the recording; 0 until it is recorded */
    int64_t since_unix_ns;   /* before this, its address may have been another function's */
    const char *file;        /* NULL if it has no lines */
    uint32_t first_line;     /* the lowest */
    unsigned line_count;
    struct jit_line lines[];
};

/* For a function that has lines. */
uint32_t jit_function_line(const struct jit_function *function, uint64_t address);

struct jit_names;

struct jit_names *jit_names_create(void);
void jit_names_destroy(struct jit_names *names);

/* Reads the entries that the file has gained. An entry replaces all earlier ones that it overlaps.
 * tid is any live thread of the process. The time, by the coarse clock that stamps files, is that
 * of the stack to be named. jitdump_path is NULL if there is no such file. */
void jit_names_update(struct jit_names *names, pid_t tid, const char *jitdump_path,
                      int64_t taken_unix_ns);

/* NULL if no entry covers the address, or if the entry may have replaced another since that time.
 * Valid until the next update. */
struct jit_function *jit_names_find(const struct jit_names *names, uint64_t address);
