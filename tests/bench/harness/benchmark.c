#include "tests/bench/harness/benchmark.h"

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
