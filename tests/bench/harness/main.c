/* Runs the benchmarks whose names match a pattern, or all of them, and prints one table. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/harness/benchmark.h"

enum {
    TIME_LIMIT_SECONDS = 600,
    EXIT_MISUSE = 2,
};

extern const struct benchmark benchmarks[] __asm__("__start_benchmarks");
extern const struct benchmark benchmarks_end[] __asm__("__stop_benchmarks");

static bool is_benchmark(const char *pattern)
{
    for (const struct benchmark *each = benchmarks; each != benchmarks_end; each++)
        if (g_pattern_match_simple(pattern, each->name))
            return true;
    return false;
}

static bool is_chosen(const struct benchmark *benchmark, const char *const *patterns)
{
    for (const char *const *pattern = patterns; *pattern; pattern++)
        if (g_pattern_match_simple(*pattern, benchmark->name))
            return true;
    return !*patterns;
}

static int reject(const char *name)
{
    fprintf(stderr, "bench: '%s' is not one of:", name);
    for (const struct benchmark *each = benchmarks; each != benchmarks_end; each++)
        fprintf(stderr, " %s", each->name);
    fprintf(stderr, "\n");
    return EXIT_MISUSE;
}

/* As a subreaper, this process inherits all that a benchmark left running. */
static void kill_orphans(void)
{
    for (pid_t orphan; (orphan = first_child(getpid()));) {
        kill(orphan, SIGKILL);
        waitpid(orphan, NULL, 0);
    }
}

/* Returns the wait status of the benchmark's process, which alone is ended by Ctrl-C. */
static int run_apart(const struct benchmark *benchmark, struct table *table)
{
    pid_t worker = fork();
    if (worker == 0) {
        signal(SIGINT, SIG_DFL);
        alarm(TIME_LIMIT_SECONDS);
        benchmark->measure(table);
        _exit(0);
    }
    int status = -1;
    if (worker > 0)
        waitpid(worker, &status, 0);
    return status;
}

/* False if the user interrupted it. */
static bool run_benchmark(const struct benchmark *benchmark, struct table *table)
{
    fprintf(stderr, "measuring %s\n", benchmark->name);
    table_begin(table, benchmark->name);
    if (scratch_enter(NULL) != 0)
        fail_test("cannot make a scratch directory\n");
    int status = run_apart(benchmark, table);
    kill_orphans();
    scratch_leave(NULL);
    if (status != 0)
        table_add_failure(table, WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "see above");
    return !WIFSIGNALED(status) || WTERMSIG(status) != SIGINT;
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    const char *const *names = (const char *const *)argv + 1;
    for (const char *const *name = names; *name; name++)
        if (!is_benchmark(*name))
            return reject(*name);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    signal(SIGINT, SIG_IGN);
    struct table *table = table_create();
    for (const struct benchmark *each = benchmarks; each != benchmarks_end; each++)
        if (is_chosen(each, names) && !run_benchmark(each, table))
            break;
    table_print(table);
    return table_has_miss(table);
}
