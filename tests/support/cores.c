#include "tests/support/cores.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "lib/record/record.h"
#include "tests/support/binaries.h"
#include "tests/support/users.h"

enum {
    PAGE_BYTES = 4096, /* a module's addresses and the process's differ by a multiple of this */
    MAX_PRINTED_FRAMES = 40,
    /* Columns of csv. */
    THREAD_TID = 4,
    FRAME_INLINED_FROM_END = 5,
};

static const char *next_name(void)
{
    static unsigned count;
    return scratch_printf("dump-%u", ++count);
}

const char *obstacle_to_cores(void)
{
    const char *pattern = scratch_read("/proc/sys/kernel/core_pattern", NULL);
    if (!g_str_has_prefix(pattern, "core") || strchr(pattern, '/'))
        return scratch_printf("kernel.core_pattern sends cores elsewhere: %.*s",
                              (int)strcspn(pattern, "\n"), pattern);
    struct rlimit limit;
    getrlimit(RLIMIT_CORE, &limit);
    return limit.rlim_max == RLIM_INFINITY ? NULL : "the size of cores is limited (ulimit -Hc)";
}

void allow_core(pid_t pid)
{
    const char *obstacle = obstacle_to_cores();
    if (obstacle)
        skip_because(obstacle);
    assert_int_equal(
        prlimit(pid, RLIMIT_CORE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}, NULL), 0);
}

const char *await_core(struct child *target)
{
    assert_true(child_finish(target)->status > 128);
    glob_t found;
    if (glob("core*", 0, NULL, &found) != 0)
        fail_test("the target died with status %d, but left no core\n", target->status);
    const char *path = next_name();
    assert_int_equal(rename(found.gl_pathv[0], path), 0);
    globfree(&found);
    return path;
}

const char *kill_for_core(struct child *target)
{
    allow_core(target->pid);
    kill(target->pid, SIGXCPU);
    await(!is_alive(target->pid));
    return await_core(target);
}

const char *run_gcore(struct child *target)
{
    require_programs("gcore");
    if (getuid() != 0)
        require_classic_ptrace();
    const char *name = next_name();
    run("env", "-u", "DEBUGINFOD_URLS", "gcore", "-o", name, target->pid_text);
    return scratch_printf("%s.%d", name, target->pid);
}

static GHashTable *create_stacks(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static GArray *add_stack(GHashTable *stacks, long key)
{
    GArray *stack = g_array_new(false, false, sizeof(uint64_t));
    g_hash_table_insert(stacks, (void *)key, stack);
    return stack;
}

/* From lines of "TID 1234:" and "#0 0x1234". Either tool fails if it cannot finish a stack, and may
 * end one with a frame at address 0. */
static GHashTable *read_listing(const char *const *command)
{
    GHashTable *stacks = create_stacks();
    GArray *stack = NULL;
    char *rest = (char *)child_finish(child_start(command))->output;
    for (char *line; (line = strsep(&rest, "\n"));)
        if (g_str_has_prefix(line, "TID "))
            stack = add_stack(stacks, strtol(line + strlen("TID "), NULL, 10));
        else if (stack && *line == '#' && strtoull(strchr(line, ' '), NULL, 16) != 0)
            g_array_append_vals(stack, &(uint64_t){strtoull(strchr(line, ' '), NULL, 16)}, 1);
    return stacks;
}

/* The lines of a table of csv, without its heading. */
static char **read_table(const char *path, const char *table)
{
    const char *csv =
        dump_core(path, "-f", "csv", "--interpreter-frames", "--table", table)->output;
    return g_strsplit(strchr(csv, '\n') + 1, "\r\n", -1);
}

/* Only the name of a function may have commas. */
static GHashTable *read_own(const char *path)
{
    g_autoptr(GHashTable) by_number = create_stacks();
    g_auto(GStrv) frames = read_table(path, "frames"), threads = read_table(path, "threads");
    for (char **row = frames; **row; row++) {
        g_auto(GStrv) fields = g_strsplit(*row, ",", -1);
        char **end = fields + g_strv_length(fields);
        GArray *stack =
            g_hash_table_lookup(by_number, (void *)atol(*row)) ?: add_stack(by_number, atol(*row));
        if (g_str_equal(end[-FRAME_INLINED_FROM_END], "false"))
            g_array_append_vals(stack, &(uint64_t){strtoull(end[-1], NULL, 16)}, 1);
    }
    GHashTable *stacks = create_stacks();
    for (char **row = threads; **row; row++) {
        g_auto(GStrv) fields = g_strsplit(*row, ",", -1);
        GArray *stack = g_hash_table_lookup(by_number, (void *)atol(*row));
        assert_non_null(stack);
        g_hash_table_insert(stacks, (void *)atol(fields[THREAD_TID]), g_array_ref(stack));
    }
    return stacks;
}

/* Our address of a caller is its return address less one. */
static unsigned count_shared(const GArray *one, const GArray *other, unsigned slack)
{
    unsigned count = 0;
    while (count < MIN(one->len, other->len) &&
           (g_array_index(other, uint64_t, count) - g_array_index(one, uint64_t, count)) %
                   PAGE_BYTES <=
               slack)
        count++;
    return count;
}

static bool is_same(const GArray *own, const GArray *other)
{
    return own->len == other->len && count_shared(own, other, 1) == own->len;
}

static void print_stack(const char *tool, const GArray *stack)
{
    print_message("%8s: %u frames:", tool, stack->len);
    for (unsigned index = 0; index < MIN(stack->len, MAX_PRINTED_FRAMES); index++)
        print_message(" %" PRIx64, g_array_index(stack, uint64_t, index));
    print_message("\n");
}

static enum core_agreement compare_stack(const GArray *own, const GArray *gdb, const GArray *eu)
{
    if (!gdb || !eu)
        fail_test("gdb or eu-stack lacks a thread\n");
    if (is_same(own, gdb) || is_same(own, eu))
        return is_same(own, gdb) && is_same(own, eu) ? CORE_SAME_AS_BOTH : CORE_SAME_AS_ONE;
    print_stack("ours", own);
    print_stack("gdb", gdb);
    print_stack("eu-stack", eu);
    unsigned agreed = count_shared(gdb, eu, 0);
    return count_shared(own, gdb, 1) >= agreed && own->len > agreed ? CORE_GOES_FURTHER
                                                                    : CORE_DIFFERS;
}

enum core_agreement compare_core(const char *path, const char *program)
{
    require_programs("gdb eu-stack");
    g_unsetenv("DEBUGINFOD_URLS");
    const char *limit = scratch_printf("%d", RECORD_MAX_STACK_DEPTH);
    g_autoptr(GHashTable) own = read_own(path);
    g_autoptr(GHashTable) gdb = read_listing(ARGUMENTS(
        "gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debug-file-directory",
        "-x", (SOURCE_DIRECTORY "/tests/support/gdb_frames.py"), program, path));
    g_autoptr(GHashTable) eu =
        read_listing(ARGUMENTS("eu-stack", "-q", "-n", limit, "--core", path, "-e", program));
    assert_int_equal(g_hash_table_size(own), g_hash_table_size(eu));
    enum core_agreement worst = CORE_SAME_AS_BOTH;
    GHashTableIter threads;
    g_hash_table_iter_init(&threads, own);
    for (void *tid, *stack; g_hash_table_iter_next(&threads, &tid, &stack);) {
        enum core_agreement agreement =
            compare_stack(stack, g_hash_table_lookup(gdb, tid), g_hash_table_lookup(eu, tid));
        worst = MAX(worst, agreement);
    }
    return worst;
}
