/* Pauses, size limits and rotation on real programs, and what churn leaves in the profiler. */
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sampler/target/procfs/process.h"
#include "tests/support/observe.h"

static void await_message(const struct child *recorder, const char *text)
{
    await(strstr(scratch_read(recorder->errors_path, NULL), text));
}

static void order(struct child *target, const char *byte)
{
    assert_int_equal(write(target->input, byte, 1), 1);
    child_await_output(target, scratch_printf("%s done", byte));
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static const char *shell(const char *command)
{
    return run("sh", "-c", command, STOPFRAME)->output;
}

TEST(what_happens_in_a_pause_counts_nowhere)
{
    struct child *target = start_target(TARGET("on_demand"));
    int64_t start_us = g_get_monotonic_time();
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_ticks(1);
    order(target, "a");
    kill(recorder->pid, SIGUSR1);
    await_message(recorder, scratch_printf("paused; to resume: kill -USR2 %d\n", recorder->pid));
    int64_t paused_us = -g_get_monotonic_time();
    order(target, "s");
    paused_us += g_get_monotonic_time();
    kill(recorder->pid, SIGUSR2);
    await_message(recorder, "to pause: kill -USR1");
    order(target, "b");
    end_recorder(recorder);

    struct sampling_totals totals = read_facts(RECORDING).totals;
    assert_between(totals.duration_us, 100000, g_get_monotonic_time() - start_us - paused_us);
    assert_between(totals.cpu_us, 150000, 290000);
    assert_int_equal(totals.threads, 3);
    assert_lacks(folded_report(RECORDING, "wall"), "secret");
    assert_between(folded_weight(folded_report(RECORDING, "cpu"), ""), 150000, 290000);
}

TEST(the_duration_counts_from_the_end_of_the_delay)
{
    struct child *target = start_target(TARGET("split"));
    int64_t start_us = g_get_monotonic_time();
    assert_contains(child_expect(attach(target, "--delay", "0.4", "-d", "0.2"), 0)->errors,
                    "sampling begins in 0.4 s");
    int64_t undelayed_us = g_get_monotonic_time() - start_us - 400000;
    assert_between(read_facts(RECORDING).totals.duration_us, 199000, undelayed_us);
}

TEST(an_exit_in_a_pause_leaves_a_whole_file_and_a_message)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target, "--start-paused", "-d", "1ms");
    await_message(recorder, "paused");
    child_expect(target, 0);
    assert_contains(child_expect(recorder, 0)->errors,
                    "exited while the recording was still paused");
    struct recording_facts facts = read_facts(RECORDING);
    assert_false(facts.cut_off);
    assert_int_equal(facts.totals.duration_us + facts.totals.cpu_us + facts.totals.samples, 0);
}

TEST(a_launched_command_inherits_no_signal_settings)
{
#define SHOW_SIGNALS "grep", "^Sig[BI]", "/proc/self/status"
    assert_string_equal(run(STOPFRAME, "record", "--start-paused", "--", SHOW_SIGNALS)->output,
                        run(SHOW_SIGNALS)->output);
}

TEST(a_launched_command_runs_on_past_the_size_limit)
{
    struct child *recorder = start(STOPFRAME, "record", EVERY_TICK, "-F", "1k", "--max-size", "3kB",
                                   "sh", "-c", "\"$0\"; exit 7", TARGET("split"));
    await_message(recorder, "reached the size limit of 3.0");
    assert_int_equal(read_facts(RECORDING).end_reason, END_SIZE_LIMIT);
    child_expect(recorder, 7);
    size_t bytes;
    scratch_read(RECORDING, &bytes);
    assert_between(bytes, 2000, 3000);
}

TEST(an_attach_ends_at_the_size_limit)
{
    struct child *target = start_target(TARGET("split"));
    child_expect(attach(target, EVERY_TICK, "-F", "1k", "--max-size", "2KiB"), 0);
    assert_int_equal(read_facts(RECORDING).end_reason, END_SIZE_LIMIT);
}

TEST(each_file_of_a_killed_flight_recorder_stands_alone)
{
    struct child *target = start_target(TARGET("on_demand"));
    struct child *recorder = attach(target, "--rotate", "100ms", "--keep", "4", "-o", "f.rec");
    await(count_files("f-*-00000[6-9].rec") + count_files("f-*-0000[1-9]?.rec") > 0);
    kill(recorder->pid, SIGKILL);
    child_finish(recorder);
    assert_between(count_files("f-*.rec"), 3, 4);
    assert_matches(shell("\"$0\" report -f folded --mode wall $(ls f-* | head -1)"),
                   ";main;.*read");
    assert_matches(
        shell("\"$0\" report -f csv --view threads $(ls f-* | head -3) | grep -c on_demand"),
        "^1$");
}

TEST(root_goes_on_rotating_in_the_folder_of_another_user)
{
    assert_int_equal(mkdir("theirs", 0700), 0);
    if (chown("theirs", 65534, 65534) != 0 || access("theirs", W_OK) != 0)
        skip_because("it needs root");
    struct child *target = start_target(TARGET("on_demand"));
    struct child *recorder = attach(target, "--rotate", "100ms", "-o", "theirs/f");
    await(count_files("theirs/f-*.rec") >= 3);
    assert_contains(end_recorder(recorder)->errors, "next: stopframe report theirs/f-*Z-*.rec");
}

TEST(a_file_that_cannot_be_made_ends_the_series)
{
    assert_int_equal(mkdir("gone", 0700), 0);
    struct child *target = start_target(TARGET("on_demand"));
    struct child *recorder = attach(target, "--start-paused", "--rotate", "100ms", "-o", "gone/f");
    await_message(recorder, "paused");
    shell("mv gone/* last.rec && rmdir gone");
    kill(recorder->pid, SIGUSR2);
    assert_contains(child_expect(recorder, 1)->errors, "cannot create gone/f-");
    assert_int_equal(read_facts("last.rec").end_reason, END_FAILURE);
}

TEST(a_failed_write_ends_the_series_and_leaves_it_readable)
{
    struct child *target = start_target(TARGET("split"));
    const char *script = "\"$0\" record -p $1 -F 1k --max-overhead 100 --rotate 1h -o f.rec";
    struct child *recorder =
        start("prlimit", "--fsize=8000", "sh", "-c", script, STOPFRAME, target->pid_text);
    assert_contains(child_expect(recorder, 1)->errors, "cannot write f-");
    assert_contains(shell("\"$0\" report f-*.rec 2>&1"), "was cut off");
}

static size_t count_descriptors(pid_t pid)
{
    return count_files(scratch_printf("/proc/%d/fd/*", pid));
}

enum {
    CHURN_FILE_KIB = 64 << 10
};

static void churn(struct child *target, unsigned count)
{
    for (unsigned number = 1; number <= count; number++) {
        assert_int_equal(write(target->input, "", 1), 1);
        child_await_output(target, scratch_printf("ran %u.", number));
    }
}

TEST(churn_leaves_no_descriptors_and_few_binaries_behind)
{
    struct child *target = start_target(TARGET("churn"));
    struct child *recorder = attach(target, EVERY_TICK, "-F", "300", "--log", "log", "--rotate",
                                    "100ms", "--keep", "2", "--start-paused");
    await_message(recorder, "paused");
    pid_t tracer = first_child(recorder->pid);
    size_t own = count_descriptors(recorder->pid);
    kill(recorder->pid, SIGUSR2);
    await(count_files("*-000001.rec") == 0);
    /* A stopper may yet be started on each core. */
    size_t tracers = count_descriptors(tracer) + g_get_num_processors();
    int64_t first_kib = procfs_status_number(recorder->pid, "VmSize");
    churn(target, 160);
    await(count_descriptors(recorder->pid) == own && count_descriptors(tracer) <= tracers);
    await(!strstr(scratch_read(scratch_printf("/proc/%d/maps", recorder->pid), NULL), "copy-"));
    /* A module that is kept without its file still has its addresses. */
    int64_t grown_kib = procfs_status_number(recorder->pid, "VmSize") - first_kib;
    assert_between((double)grown_kib / CHURN_FILE_KIB, 1, 128);
    end_recorder(recorder);
    shell("for file in *.rec; do \"$0\" report --mode wall $file || exit; done");
}

TEST(bad_values_and_combinations_are_misuse)
{
    static const char *const cases[][3] = {
        {"--max-size=10Q", "-q", "takes a size"},    {"--max-size=0", "-q", "between 1 kB"},
        {"--keep=3", "-q", "goes with --rotate"},    {"--keep=0", "--rotate=1", "from 1 up"},
        {"--rotate=1ms", "-q", "at least 100 ms"},   {"--rotate=1", "-o-", "needs a file name"},
        {"--delay=1", "--start-paused", "not both"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_contains(run_expecting(2, STOPFRAME, "record", "-n", "no-such-name", cases[index][0],
                                      cases[index][1])
                            ->errors,
                        cases[index][2]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(what_happens_in_a_pause_counts_nowhere),
        scratch_test(the_duration_counts_from_the_end_of_the_delay),
        scratch_test(an_exit_in_a_pause_leaves_a_whole_file_and_a_message),
        scratch_test(a_launched_command_inherits_no_signal_settings),
        scratch_test(a_launched_command_runs_on_past_the_size_limit),
        scratch_test(an_attach_ends_at_the_size_limit),
        scratch_test(each_file_of_a_killed_flight_recorder_stands_alone),
        scratch_test(root_goes_on_rotating_in_the_folder_of_another_user),
        scratch_test(a_file_that_cannot_be_made_ends_the_series),
        scratch_test(a_failed_write_ends_the_series_and_leaves_it_readable),
        scratch_test(churn_leaves_no_descriptors_and_few_binaries_behind),
        scratch_test(bad_values_and_combinations_are_misuse),
    };
    return run_test_group(tests);
}
