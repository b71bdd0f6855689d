/* Python's frames and its lock, on Debian's Python and on each version that `make deps` fetched. */
#include <stdio.h>
#include <unistd.h>

#include "tests/support/observe.h"

#define DEBIAN_PYTHON "/usr/bin/python3"
#define SCRIPT(name) (SOURCE_DIRECTORY "/tests/targets/python/" name)
#define FRAME(name) name " \\(workers\\.py:[0-9]+\\)"
/* On AArch64, ffi_call jumps to a function that has no name in Debian's build. */
#define FFI_CALL BY_ARCHITECTURE("ffi_call", "(ffi_call|libffi\\.so)")
#define report(...) run(STOPFRAME, "report", "--width", "0", ##__VA_ARGS__)->output

enum {
    SLEEPING_THREADS = 8
};

static const char *find_python(const char *version)
{
    const char *path = g_str_equal(version, "debian")
                           ? DEBIAN_PYTHON
                           : scratch_printf(PROGRAMS_DIRECTORY "/python-%s/bin/python", version);
    if (access(path, X_OK) != 0)
        skip_because("`make deps test` installs this Python only where micromamba is on PATH");
    return path;
}

/* A line for each stack, with its Python frames as sleepers.py prints them. */
static const char *dump_python_frames(pid_t pid)
{
    const char *csv = run(STOPFRAME, "dump", "-p", scratch_printf("%d", pid), "--format", "csv",
                          "--table", "frames")
                          ->output;
    g_auto(GStrv) rows = g_strsplit(csv, "\r\n", -1);
    GString *text = g_string_new(NULL);
    for (char **row = rows + 1; **row; row++) {
        g_auto(GStrv) fields = g_strsplit(*row, ",", -1);
        if (g_str_equal(fields[1], "0"))
            g_string_append_c(text, '\n');
        if (g_str_equal(fields[4], fields[6]))
            g_string_append_printf(text, "%s@%s:%s;", fields[2], fields[4], fields[5]);
    }
    return scratch_keep(g_string_free(g_string_append_c(text, '\n'), false));
}

static bool has_each_line(const char *text, char **lines)
{
    bool has_each = true;
    for (unsigned index = 0; index < SLEEPING_THREADS; index++)
        has_each &= strstr(text, scratch_printf("\n%s\n", lines[index])) != NULL;
    return has_each;
}

static void expect_pythons_own_stacks(struct child *target, bool forks)
{
    pid_t pid = forks ? first_child(target->pid) : target->pid;
    g_auto(GStrv) stacks = g_strsplit(child_await_output(target, "ready\n"), "\n", -1);
    assert_int_equal(g_strv_length(stacks), SLEEPING_THREADS + 2);
    /* A thread that waits for the GIL sleeps too, but wakes every few milliseconds. */
    await(threads_in_state(pid, "S") == SLEEPING_THREADS &&
          has_each_line(dump_python_frames(pid), stacks));
}

static const char *replaced(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    return scratch_keep(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

static void record_until(struct child *target, uint64_t stops)
{
    unlink(RECORDING);
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_stops(stops);
    end_recorder(recorder);
    child_finish(target);
}

static void record_worker(const char *python, const char *way, uint64_t stops)
{
    record_until(start_target(python, SCRIPT("workers.py"), way), stops);
}

static void expect_true_order(void)
{
    const char *folded = folded_report(RECORDING, "cpu");
    const char *order = "^_start;.*;" FRAME("<module>") ";" FRAME(
        "callback") ";[^(]*" FFI_CALL
                    "[^(]*;[^(]*sort[^(]*;[^;]*" FRAME("compare") ";" FRAME("crunch");
    assert_between(folded_share(folded, order), 0.9, 1);
    assert_between(folded_share(folded, "\\(workers.*;_PyEval_"), 0, 0);
}

/* The callers say which name is right. */
static void expect_no_name_of_freed_code(const char *python, const char *way)
{
    record_worker(python, way, 300);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "call_left .*;r_[0-9]|call_right .*;l_[0-9]"), 0, 0);
    assert_between(folded_share(folded, ";(l_[0-9]|r_[0-9])"), 0.7, 1);
    assert_true(folded_weight(folded, "call_left .*;l_[0-9]") > 0);
}

static void expect_contention_for_the_gil(const char *python)
{
    record_worker(python, "contend", 300);
    assert_matches(
        report(), "^Worst wait .* for the GIL, held (for .* of that )?by .* in (crunch|.*compete)");
}

static void expect_whole_stacks_as_the_loop_is_entered(const char *python)
{
    record_worker(python, "enter", 500);
    const char *folded = folded_report(RECORDING, "cpu");
    const char *right = "^_start;[^(]*;" FRAME("<module>") ";" FRAME(
        "enter") "(;[^;]*(same|ones) [^;]*)?(;[^(]*)?$";
    assert_between(folded_share(folded, right) +
                       folded_share(folded, "^\\[unsampled|;start_thread"),
                   0.995, 1.001);
}

static void check_version(const char *version)
{
    const char *python = find_python(version);
    struct child *target = start_target(python, SCRIPT("sleepers.py"));
    expect_pythons_own_stacks(target, false);
    child_finish(target);
    record_worker(python, "callback", 200);
    expect_true_order();
    expect_no_name_of_freed_code(python, "reuse");
    expect_whole_stacks_as_the_loop_is_entered(python);
    if (!g_str_has_prefix(version, "freethreading"))
        expect_contention_for_the_gil(python);
}

#define EACH_VERSION(ROW)                                                                          \
    ROW(debian, "debian")                                                                          \
    ROW(3_9, "3.9")                                                                                \
    ROW(3_10, "3.10")                                                                              \
    ROW(3_11, "3.11")                                                                              \
    ROW(3_12, "3.12")                                                                              \
    ROW(3_13, "3.13")                                                                              \
    ROW(3_13t, "freethreading-3.13")                                                               \
    ROW(3_14, "3.14")                                                                              \
    ROW(3_14t, "freethreading-3.14")
#define DEFINE_TEST(name, version)                                                                 \
    TEST(frames_lines_and_the_gil_are_right_in_python_##name)                                      \
    {                                                                                              \
        check_version(version);                                                                    \
    }
#define LIST_TEST(name, version) scratch_test(frames_lines_and_the_gil_are_right_in_python_##name),
EACH_VERSION(DEFINE_TEST)

TEST(code_that_had_lasted_does_not_lend_its_name_to_the_next_at_its_address)
{
    expect_no_name_of_freed_code(DEBIAN_PYTHON, "replace");
}

TEST(code_that_is_freed_at_once_keeps_its_name)
{
    record_worker(DEBIAN_PYTHON, "churn", 200);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "churn .*;<module> \\(brief_[0-9]+\\.py:1\\)"), 0.3, 1);
    assert_lacks(folded, "[freed code]");
    assert_lacks(report("--view", "lines", "--limit", "0"), ".py:0");
}

/* py-spy leaves out the class, and writes the file in brackets. */
TEST(the_stacks_are_those_that_py_spy_finds)
{
    const char *spy = PROGRAMS_DIRECTORY "/py-spy/bin/py-spy";
    if (access(spy, X_OK) != 0)
        skip_because("`make deps test` installs py-spy only where micromamba is on PATH");
    struct child *target = start_target(DEBIAN_PYTHON, SCRIPT("sleepers.py"));
    expect_pythons_own_stacks(target, false);
    const char *ours = replaced(dump_python_frames(target->pid), "(?<=^|;)[^@;\n]*\\.", "");
    const char *dump = run(spy, "dump", "--full-filenames", "--pid", target->pid_text)->output;
    g_auto(GStrv) threads = g_strsplit(dump, "\nThread ", -1);
    assert_int_equal(g_strv_length(threads), 1 + SLEEPING_THREADS);
    for (char **thread = threads + 1; *thread; thread++) {
        const char *frames = replaced(strchr(*thread, '\n'), "\n +(\\S+) \\((.*)\\)", "\\1@\\2;");
        assert_contains(ours, scratch_printf("\n%s\n", replaced(frames, "\n", "")));
    }
}

TEST(a_forked_worker_has_its_frames)
{
    expect_pythons_own_stacks(start_target(DEBIAN_PYTHON, SCRIPT("sleepers.py"), "fork"), true);
}

TEST(a_program_that_embeds_libpython_keeps_its_own_frames)
{
    char *library = (char *)run(DEBIAN_PYTHON, "-c",
                                "import sysconfig; print(sysconfig.get_config_var('INSTSONAME'))")
                        ->output;
    record_until(start_target(TARGET("embedded_python"), g_strchomp(library), DEBIAN_PYTHON,
                              SCRIPT("workers.py"), "callback"),
                 200);
    expect_true_order();
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";main;<module> "), 0.9, 1);
}

TEST(libunwind_gives_the_same_order)
{
    struct child *target = start_target(DEBIAN_PYTHON, SCRIPT("workers.py"), "callback");
    struct child *recorder = attach(target, EVERY_TICK, "--unwind=libunwind");
    await_stops(100);
    end_recorder(recorder);
    expect_true_order();
}

TEST(the_interpreters_frames_are_shown_when_asked_for_or_named)
{
    record_worker(DEBIAN_PYTHON, "callback", 100);
    assert_lacks(report("--view", "tree"), "_PyEval_EvalFrameDefault");
    assert_matches(report("--format", "folded", "--interpreter-frames"),
                   ";Py_RunMain;.*;_PyEval_EvalFrameDefault;" FRAME("<module>"));
    assert_contains(report("--view", "callers", "--function", "_PyEval_EvalFrameDefault"),
                    "_PyEval_EvalFrameDefault");
    assert_contains(report("--view", "functions", "--focus", "Py_RunMain"), "crunch");
}

TEST(every_view_and_format_has_the_functions)
{
    record_worker(DEBIAN_PYTHON, "callback", 100);
    assert_matches(report(), "^Hottest .* is in crunch");
    assert_matches(report("--view", "functions"), " crunch +workers\\.py:11 +workers\\.py$");
    assert_matches(report("--view", "lines", "--function", "crunch"),
                   "% +14 +total \\+= number \\* number$");
    for (const char *const *format = ARGUMENTS("svg", "speedscope", "firefox", "callgrind", "json");
         *format; format++)
        assert_contains(run(STOPFRAME, "report", "--format", *format)->output, "crunch");
    struct child *target = start_target(DEBIAN_PYTHON, SCRIPT("workers.py"), "callback");
    const char *top = child_await_output(start(STOPFRAME, "top", "-p", target->pid_text), "crunch");
    assert_lacks(top, "_PyEval_EvalFrameDefault");
}

TEST(functions_of_one_name_in_two_files_stay_apart)
{
    record_until(start_target(DEBIAN_PYTHON, SCRIPT("workers.py"), "namesakes", "old.py"), 100);
    assert_int_equal(rename(RECORDING, "old.rec"), 0);
    record_until(start_target(DEBIAN_PYTHON, SCRIPT("workers.py"), "namesakes", "a.py", "é.py"),
                 100);
    assert_matches(report(),
                   "^Hottest .* in work \\((a|é)\\.py:1\\), .* in work \\((a|é)\\.py:1\\)");
    const char *changes = run(STOPFRAME, "diff", "old.rec", RECORDING)->output;
    assert_matches(changes, " work +old\\.py$");
    assert_matches(changes, " work +a\\.py$");
}

TEST(a_stack_with_too_many_frames_is_marked_as_cut)
{
    record_worker(DEBIAN_PYTHON, "recurse", 50);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "^\\[truncated\\];recurse .*;crunch "), 0.5, 1);
    assert_between(folded_share(folded, "^[^[].*;crunch "), 0, 0);
}

TEST(an_unknown_version_gives_native_frames_and_says_so)
{
    record_worker(find_python("3.8"), "callback", 100);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";_PyEval_EvalFrameDefault"), 0.9,
                   1);
    assert_contains(report(), "CPython 3.9 to 3.14");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(code_that_had_lasted_does_not_lend_its_name_to_the_next_at_its_address),
        scratch_test(code_that_is_freed_at_once_keeps_its_name),
        scratch_test(the_stacks_are_those_that_py_spy_finds),
        scratch_test(a_forked_worker_has_its_frames),
        scratch_test(a_program_that_embeds_libpython_keeps_its_own_frames),
        scratch_test(libunwind_gives_the_same_order),
        scratch_test(the_interpreters_frames_are_shown_when_asked_for_or_named),
        scratch_test(every_view_and_format_has_the_functions),
        scratch_test(functions_of_one_name_in_two_files_stay_apart),
        scratch_test(a_stack_with_too_many_frames_is_marked_as_cut),
        scratch_test(an_unknown_version_gives_native_frames_and_says_so),
        EACH_VERSION(LIST_TEST)};
    return run_test_group(tests);
}
