#include "tests/bench/harness/benchmark.h"

#include <stdlib.h>
#include <unistd.h>

void benchmark_skip(struct table *table, const char *reason)
{
    table_add_skip(table, reason);
    _exit(0);
}

void benchmark_require(struct table *table, const char *program)
{
    if (!scratch_keep(g_find_program_in_path(program)))
        benchmark_skip(table, scratch_printf("%s is not installed", program));
}

unsigned scaled(unsigned amount)
{
    return (unsigned)MAX(1, amount * strtod(g_getenv("SCALE") ?: "1", NULL));
}

void benchmark_use_two_cores(struct table *table)
{
    if (allowed_core(1) < 0)
        benchmark_skip(table, "it needs two cores");
    confine(0, allowed_core(0), allowed_core(1));
}
