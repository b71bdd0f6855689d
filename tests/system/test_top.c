/* top on a real target, in a pipe and in tmux. */
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sampler/target/procfs/process.h"
#include "tests/support/binaries.h"
#include "tests/support/observe.h"

#define TMUX "tmux", "-u", "-S", "tmux.sock"
#define tmux(...) run(TMUX, __VA_ARGS__)
#define press(...) tmux("send-keys", __VA_ARGS__)
#define top(target, ...) start(STOPFRAME, "top", EVERY_TICK, "-p", (target)->pid_text, __VA_ARGS__)
#define HOTTEST_IS_GRIND "FUNCTION.*\n.*% .* grind "

static bool matches(const char *text, const char *pattern)
{
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static const char *await_screen(const char *pattern)
{
    const char *text = "";
    for (int64_t deadline_us = await_deadline_us(); !matches(text, pattern); g_usleep(20000)) {
        await_pause(deadline_us, scratch_printf("the screen has %s; it has:\n%s", pattern, text));
        text = tmux("capture-pane", "-p")->output;
    }
    return text;
}

/* The server stays in the foreground, so that the teardown ends it. The script leaves files that
 * tell of top's process, its status, and the terminal's settings around it. */
static struct child *start_in_tmux(const char *environment, const char *options)
{
    require_programs("tmux bash");
    struct child *target = start_target(TARGET("three_threads"));
    start("env", "LC_ALL=C.UTF-8", "SHELL=/bin/sh", TMUX, "-f", "/dev/null", "-D");
    await(child_finish(start(TMUX, "-N", "set", "-g", "status", "off"))->status == 0);
    const char *script = scratch_printf(
        "trap : INT; stty -g >before\n"
        "env -u NO_COLOR %s sh -c 'echo $$ >pid; exec \"$@\"' - '%s' top -p %d -i 0.1 "
        "--max-overhead 100 %s\n"
        "status=$?; stty -g >after; echo status $status\n",
        environment, STOPFRAME, target->pid, options);
    write_bytes_to("script", script, strlen(script));
    tmux("new-session", "-d", "-x", "100", "-y", "30", "PS1=ready HISTFILE= exec bash --norc");
    await_screen("^ready");
    press("sh script", "Enter");
    await_screen(HOTTEST_IS_GRIND);
    return target;
}

static pid_t top_pid(void)
{
    return (pid_t)number_after(scratch_read("pid", NULL), "");
}

static const char *terminal_modes(void)
{
    return tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{keypad_cursor_flag}")->output;
}

static const char *await_clean_exit(void)
{
    const char *text = await_screen("status \\d+$");
    assert_contains(text, "status 0");
    assert_string_equal(scratch_read("after", NULL), scratch_read("before", NULL));
    assert_string_equal(terminal_modes(), "010\n");
    return text;
}

TEST(a_pipe_gets_plain_snapshots)
{
    struct child *target = start_target(TARGET("three_threads"));
    struct child *watcher = top(target, "-i", "0.1", "-o", "kept.rec");
    child_await_output(watcher, " minor ");
    child_await_output(watcher, "doze: " BY_ARCHITECTURE("pause", "ppoll"));
    child_await_output(watcher, "running   grind\n");
    await(matches(scratch_read(watcher->output_path, NULL), HOTTEST_IS_GRIND));
    const char *text = end_recorder(watcher)->output;
    assert_matches(text, " worker +running +grind$");
    assert_contains(text, "\\x1b]0;owned\\x07\\x0a\\xff");
    assert_lacks(text, "\033");
    assert_false(read_facts("kept.rec").cut_off);
    assert_matches(folded_report("kept.rec", "cpu"), ";work;minor");
    child_expect(target, 0);
}

/* The percentage in a column of the function's row; 0 for a dash. */
static double shown_share(const char *text, const char *function, unsigned column)
{
    const char *row = strstr(text, scratch_printf("  %s  ", function));
    if (!row)
        fail_test("%s should be in:\n%s\n", function, text);
    while (row[-1] != '\n')
        row--;
    return g_ascii_strtod(row + 8 * column, NULL);
}

/* The target has no debug info, since only a report shows inlined calls. */
TEST(it_agrees_with_a_report_on_the_recording_that_it_saves)
{
    shell("strip -g $TARGETS/three_threads -o stripped");
    struct child *target = start_target("./stripped");
    for (const char *const *mode = ARGUMENTS("cpu", "wall"); *mode; mode++) {
        struct child *watcher =
            top(target, "-i", "1h", "-d", "1", "--limit", "0", "-m", *mode, "-o", "kept.rec");
        const char *text = child_expect(watcher, 0)->output;
        const char *folded = folded_report("kept.rec", *mode);
        for (const char *const *name = ARGUMENTS("grind", "major", "minor", "work"); *name;
             name++) {
            double self = 100 * folded_share(folded, scratch_printf(";%s$", *name));
            double total = 100 * folded_share(folded, scratch_printf(";%s(;|$)", *name));
            assert_between(shown_share(text, *name, 0), self - 0.1, self + 0.1);
            assert_between(shown_share(text, *name, 1), total - 0.1, total + 0.1);
        }
    }
    child_expect(target, 0);
}

TEST(it_forgets_a_process_that_has_ended_once_that_has_left_the_window)
{
    struct child *target = start_target("sh", "-c", "echo ready; head -n 1; read line");
    struct child *watcher = top(target, "-i", "0.1", "-w", "0.5");
    child_await_output(watcher, " and 1 more ");
    assert_int_equal(write(target->input, "\n", 1), 1);
    await(matches(scratch_read(watcher->output_path, NULL),
                  "(?s) and 1 more .*^\\w*sh \\(\\d+\\)  [^\n]*\nThreads: 1 sleeping$"));
    end_recorder(watcher);
}

TEST(it_ends_at_a_count_a_duration_or_a_closed_pipe)
{
    struct child *idle = start("cat");
    const char *text = child_expect(top(idle, "-i", "100ms", "-c", "3", "-m", "wait"), 0)->output;
    g_auto(GStrv) parts = g_strsplit(text, "of waiting time", -1);
    assert_int_equal(g_strv_length(parts), 3 + 1);
    assert_contains(child_expect(top(idle, "-i", "1h", "-d", "0.2"), 0)->output, "Threads: 1 ");
    shell(scratch_printf("('%s' top -p %d -i 0.1; echo $? >status) | head -n 1", STOPFRAME,
                         idle->pid));
    assert_string_equal(scratch_read("status", NULL), "0\n");
    assert_contains(
        shell(scratch_printf("! '%s' top -p %d -i 0.1 2>&1 >/dev/full", STOPFRAME, idle->pid)),
        "cannot write to standard output: No space left");
    assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
}

TEST(mistakes_are_named)
{
    assert_contains(run_expecting(2, STOPFRAME, "top")->errors,
                    "-p PID, -n NAME or --cgroup GROUP");
    assert_contains(run_expecting(2, STOPFRAME, "top", "123")->errors, "not '123'");
    struct child *idle = start("cat");
    assert_contains(child_expect(top(idle, "-i", "1ms"), 2)->errors, "at least 100 ms");
    assert_contains(child_expect(top(idle, "-c", "0"), 2)->errors, "from 1 up");
    assert_contains(child_expect(top(idle, "-o", "-"), 2)->errors, "needs a file name");
    assert_contains(child_expect(top(idle, "-o", "no/folder"), 1)->errors, "cannot create");
}

TEST(the_name_of_the_recording_takes_the_host_and_the_process_id)
{
    struct child *idle = start("cat");
    child_expect(top(idle, "-c", "1", "-i", "0.1", "-o", "%h-%p-100%%.rec"), 0);
    assert_false(
        read_facts(scratch_printf("%s-%d-100%%.rec", g_get_host_name(), idle->pid)).cut_off);
    assert_contains(child_expect(top(idle, "-o", "%r.rec"), 1)->errors, "needs a rank");
    assert_contains(child_expect(top(idle, "-o", "%x.rec"), 2)->errors, "but not %x");
    struct child *ranked = start("env", "OMPI_COMM_WORLD_RANK=3", "sh", "-c", "echo up; read line");
    child_await_output(ranked, "up");
    child_expect(top(ranked, "-c", "1", "-i", "0.1", "-o", "rank%r.rec"), 0);
    assert_false(read_facts("rank3.rec").cut_off);
}

TEST(keys_change_what_is_shown)
{
    struct child *target = start_in_tmux("", "");
    assert_string_equal(terminal_modes(), "101\n");
    assert_matches(tmux("capture-pane", "-p", "-e")->output, "\033\\[3[1-6]m");
    await_screen("居眠り +sleeping +doze: " BY_ARCHITECTURE("pause", "ppoll"));
    assert_lacks(tmux("display", "-p", "#{pane_title}")->output, "owned");
    await_screen("^(\\d{3} ms|[0-9.]+ s) of CPU time.*\n.*" HOTTEST_IS_GRIND);
    press("Enter");
    await_screen("Callers of grind\n.*\n.* major .*\n.* minor ");
    press("Left", "t");
    await_screen("thread \\d+ \\(worker\\).*\n.*FUNCTION");
    press("a", "m", "m", "s");
    await_screen("waiting time .* all threads, by total");
    press("p");
    await_screen("^PAUSED");
    press("h");
    await_screen("Any key goes back");
    press("x", "q");
    await_clean_exit();
    child_expect(target, 0);
}

TEST(a_key_saves_the_recording)
{
    write_bytes_to(RECORDING, "older", 5);
    start_in_tmux("TMPDIR=.", "");
    press("w");
    await_screen("wrote the first .* s to " RECORDING);
    assert_string_equal(scratch_read(RECORDING ".old", NULL), "older");
    struct stat status;
    assert_int_equal(stat(RECORDING, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_false(read_facts(RECORDING).cut_off);
    assert_matches(folded_report(RECORDING, "cpu"), ";work;m..or;grind");
    uint64_t ticks = read_facts(RECORDING).totals.ticks;
    press("w", "q");
    assert_contains(await_clean_exit(), "stopframe: wrote the first");
    assert_true(read_facts(RECORDING).totals.ticks >= ticks);
    assert_int_equal(read_facts(RECORDING ".old").totals.ticks, ticks);
    assert_lacks(shell("ls"), "stopframe-");
}

TEST(a_save_that_fails_says_why)
{
    shell("mkdir " RECORDING);
    start_in_tmux("", "");
    press("w");
    await_screen("cannot write to " RECORDING ": Is a directory");
    press("q");
    await_clean_exit();
}

TEST(it_survives_resizing_and_suspension)
{
    start_in_tmux("NO_COLOR=1 LC_ALL=C", "");
    await_screen("\\?\\?\\? +sleeping +doze");
    assert_false(matches(tmux("capture-pane", "-p", "-e")->output, "\033\\[3[0-8]"));
    tmux("resize-window", "-x", "1", "-y", "1");
    press("j", "g");
    tmux("resize-window", "-x", "24", "-y", "5");
    await_screen("^ +SELF FUNCTION\n.*% grind\n.*\nq quit");
    tmux("resize-window", "-x", "120", "-y", "40");
    await_screen("\\A(.*\n){39}q quit");
    press("C-z");
    await(threads_in_state(top_pid(), "T") == procfs_status_number(top_pid(), "Threads"));
    await(g_str_equal(terminal_modes(), "010\n"));
    press("fg", "Enter");
    await_screen(HOTTEST_IS_GRIND);
    press("m");
    await_screen("of wall time");
    press("q");
    await_screen("status 0");
    assert_string_equal(terminal_modes(), "010\n");
}

TEST(signals_restore_the_terminal)
{
    struct child *target = start_in_tmux("", "");
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t index = 0; index < G_N_ELEMENTS(signals); index++) {
        assert_int_equal(kill(top_pid(), signals[index]), 0);
        await_clean_exit();
        press("clear; sh script", "Enter");
        await_screen(HOTTEST_IS_GRIND);
    }
    press("C-\\", "C-c");
    await_clean_exit();
    child_expect(target, 0);
}

TEST(the_last_snapshot_stays_when_the_target_exits)
{
    child_expect(start_in_tmux("", ""), 0);
    const char *text = await_clean_exit();
    assert_matches(text, "% .* grind ");
    assert_contains(text, "stopframe: the target has exited");
}

TEST(it_ends_when_its_terminal_goes_without_a_signal)
{
    struct child *target = start_in_tmux("--ignore-signal=HUP", "");
    pid_t pid = top_pid();
    tmux("kill-server");
    await(!is_alive(pid));
    child_expect(target, 0);
}

TEST(a_terminal_that_cannot_be_drawn_on_gets_snapshots)
{
    start_in_tmux("TERM=dumb", "2>errors");
    assert_contains(scratch_read("errors", NULL), "of the type 'dumb'; printing snapshots");
    press("C-c");
    await_clean_exit();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_pipe_gets_plain_snapshots),
        scratch_test(the_name_of_the_recording_takes_the_host_and_the_process_id),
        scratch_test(it_agrees_with_a_report_on_the_recording_that_it_saves),
        scratch_test(it_forgets_a_process_that_has_ended_once_that_has_left_the_window),
        scratch_test(it_ends_at_a_count_a_duration_or_a_closed_pipe),
        scratch_test(mistakes_are_named),
        scratch_test(keys_change_what_is_shown),
        scratch_test(a_key_saves_the_recording),
        scratch_test(a_save_that_fails_says_why),
        scratch_test(it_survives_resizing_and_suspension),
        scratch_test(signals_restore_the_terminal),
        scratch_test(the_last_snapshot_stays_when_the_target_exits),
        scratch_test(it_ends_when_its_terminal_goes_without_a_signal),
        scratch_test(a_terminal_that_cannot_be_drawn_on_gets_snapshots),
    };
    return run_test_group(tests);
}
