/* The frames and locks of Python, Java and Go in a core, against the dump of the live process. */
#include <signal.h>

#include "tests/support/binaries.h"
#include "tests/support/cores.h"

#define TARGETS SOURCE_DIRECTORY "/tests/targets"
#define JAVA "/usr/lib/jvm/default-java/bin/java"
#define CLASSES (BUILD_DIRECTORY "/tests/targets/java")

enum {
    PYTHON_THREADS = 8
};

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

/* The distinct stacks of a text that match a pattern, in order and without their titles. */
static const char *stacks_with(const char *text, const char *pattern)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", -1);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new();
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        char *table = strstr(g_strchomp(*paragraph), "#  FUNCTION");
        if (table && g_regex_match_simple(pattern, table, 0, 0))
            g_ptr_array_add(stacks, table);
    }
    assert_true(stacks->len > 0);
    g_ptr_array_sort(stacks, compare_texts);
    GString *all = g_string_new(NULL);
    for (unsigned index = 0; index < stacks->len; index++)
        if (index == 0 || !g_str_equal(stacks->pdata[index], stacks->pdata[index - 1]))
            g_string_append_printf(all, "%s\n", (char *)stacks->pdata[index]);
    return scratch_keep(g_string_free(all, false));
}

static const char *dump_live(const struct child *target)
{
    return run(STOPFRAME, "dump", "-p", target->pid_text)->output;
}

/* The target says that it is ready just before its threads go to sleep. */
static const char *dump_settled(const struct child *target, const char *pattern, const char *last)
{
    const char *text = "", *before;
    await((before = text, text = dump_live(target),
           strstr(text, last) && strstr(before, last) && !strstr(text, "the GIL") &&
               g_str_equal(stacks_with(text, pattern), stacks_with(before, pattern)) &&
               threads_in_state(target->pid, "R") == 0));
    return text;
}

TEST(python_has_the_frames_of_the_live_process)
{
    struct child *target = start_target("/usr/bin/python3", TARGETS "/python/sleepers.py");
    await(threads_in_state(target->pid, "S") == PYTHON_THREADS);
    const char *live = dump_settled(target, "\\.py:", "8 threads");
    const char *dead = dump_core(kill_for_core(target))->output;
    assert_contains(dead, "8 threads of sleepers.py");
    assert_matches(dead, "in_recursion +sleepers.py:\\d+");
    assert_string_equal(stacks_with(dead, "\\.py:"), stacks_with(live, "\\.py:"));
}

/* A call through PyDLL keeps the lock. */
TEST(the_gil_has_its_holder)
{
    struct child *target =
        start_target("/usr/bin/python3", "-c",
                     "import ctypes, threading, time\n"
                     "def rival():\n  while True: time.sleep(0.001)\n"
                     "def hog():\n  ctypes.PyDLL(None).pause()\n"
                     "threading.Thread(target=rival).start(); print('ready', flush=True); hog()");
    await(strstr(dump_live(target), "the GIL, held by") && strstr(dump_live(target), "in pause"));
    /* The rival wakes every few milliseconds, and is then seen to run. */
    const char *text;
    await((text = dump_core(run_gcore(target))->output, strstr(text, "the GIL")));
    assert_matches(text,
                   scratch_printf("the GIL, held by \\S+ \\(%d\\)\n(.+\n)+.* rival ", target->pid));
}

TEST(java_has_the_frames_and_names_of_the_live_process)
{
    struct child *target = start_target(JAVA, "-Xmx32m", "-Xbatch", "-cp", CLASSES, "Sleepers");
    const char *live = dump_settled(target, "Sleepers.java", "Sleepers.main");
    const char *dead = dump_core(kill_for_core(target))->output;
    assert_contains(dead, "sleeper at a stamped lock");
    assert_string_equal(stacks_with(dead, "Sleepers.java"), stacks_with(live, "Sleepers.java"));
}

TEST(monitors_have_their_holders_and_their_deadlock)
{
    struct child *target = start_target(JAVA, "-Xmx32m", "-cp", CLASSES, "Tangle");
    await(strstr(dump_live(target), "Found a deadlock") && threads_in_state(target->pid, "R") == 0);
    const char *text = dump_core(kill_for_core(target))->output;
    assert_matches(text,
                   "^thread +east \\(\\d+\\) waits for .*Right.*, held by west .* in Tangle.enter");
    assert_matches(text, "^waits for .*Gate.*, held by keeper");
}

static struct child *start_go(void)
{
    require_programs("go");
    g_setenv("GOCACHE", BUILD_DIRECTORY "/tests/go-cache", true);
    /* To compile a runtime may take longer than `run` waits. */
    int status;
    assert_true(g_spawn_command_line_sync(
        "env CGO_ENABLED=0 GOPROXY=off go build -o program '" TARGETS "/go/goroutines.go'", NULL,
        NULL, &status, NULL));
    assert_int_equal(status, 0);
    return start_target("env", "GOTRACEBACK=crash", "./program", "park");
}

TEST(goroutines_are_those_of_the_live_process)
{
    struct child *target = start_go();
    const char *live = strstr(dump_settled(target, "main\\.", "Goroutines: 24"), "Goroutines:");
    allow_core(target->pid);
    kill(target->pid, SIGABRT);
    await(!is_alive(target->pid));
    const char *core = await_core(target);
    /* Go's own build ID tells that the file is the same. */
    run("touch", "-d", "+1 minute", "program");
    const char *dead = dump_core(core)->output;
    assert_contains(dead, " took SIGABRT");
    assert_matches(dead, "^waits for +main.ledger$");
    assert_string_equal(stacks_with(strstr(dead, "Goroutines:"), "main\\."),
                        stacks_with(live, "main\\."));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(python_has_the_frames_of_the_live_process),
        scratch_test(the_gil_has_its_holder),
        scratch_test(java_has_the_frames_and_names_of_the_live_process),
        scratch_test(monitors_have_their_holders_and_their_deadlock),
        scratch_test(goroutines_are_those_of_the_live_process),
    };
    return run_test_group(tests);
}
