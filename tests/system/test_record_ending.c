/* How a recording ends, and what is left of it and of the target. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/observe.h"

static void expect_complete(enum end_reason reason)
{
    struct recording_facts facts = read_facts(RECORDING);
    assert_false(facts.cut_off);
    assert_int_equal(facts.end_reason, reason);
    assert_true(facts.totals.samples > 0);
}

TEST(an_attach_ends_at_the_duration_and_leaves_the_target)
{
    struct child *target = start_target(TARGET("split"));
    const char *summary = child_expect(attach(target, EVERY_TICK, "-d", "0.5"), 0)->errors;
    expect_complete(END_DURATION);
    assert_true(read_facts(RECORDING).totals.duration_us >= 500000);
    assert_matches(summary, "\\d+ samples of 1 thread in [\\d.]+ s at [\\d.]+ Hz");
    assert_matches(summary, "pause: median \\d+ us, worst \\d+ us");
    assert_matches(summary, "whole stacks: 100.0%");
    assert_matches(summary, "hottest:(.|\n)*sixty");
    assert_matches(summary, "next: stopframe report$");
    child_expect(target, 0);
}

static void expect_hottest_in_both(const char *program, const char *name)
{
    const char *closing =
        run(STOPFRAME, "record", EVERY_TICK, "-d", "0.7", "--", program, "2000000000")->errors;
    const char *summary = run(STOPFRAME, "report")->output;
    assert_matches(closing, scratch_printf("hottest: +[0-9.]+%%  %s$", name));
    assert_matches(summary, scratch_printf("^Hottest .* of the CPU time is in %s(,|;|$)", name));
    assert_between(number_after(closing, "hottest:") - number_after(summary, "Hottest"), -0.11,
                   0.11);
}

/* The program of `make demo` spends its time in strcmp, called from a function that is inlined. */
TEST(the_closing_lines_charge_a_library_to_its_caller_as_a_report_does)
{
    shell("gcc -O2 -g $SOURCES/../../examples/wordcount.c -o wordcount");
    expect_hottest_in_both("./wordcount", "find_entry");
}

TEST(they_name_an_inlined_function_as_a_report_does)
{
    expect_hottest_in_both(TARGET("inlined_c"), "inner");
}

TEST(they_name_a_clone_as_a_report_does)
{
    shell("echo 'volatile int sink; void scan(void) __asm__(\"scan.constprop.0\");"
          "__attribute__((noipa)) void scan(void) { for (;;) sink++; }"
          "int main(void) { scan(); }' | gcc -O2 -x c - -o clone");
    expect_hottest_in_both("./clone", "scan\\.constprop\\.0");
}

TEST(each_ending_signal_leaves_a_complete_recording)
{
    const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct child *target = start_target(TARGET("split"));
    for (size_t index = 0; index < G_N_ELEMENTS(signals); index++) {
        unlink(RECORDING);
        struct child *recorder = attach(target);
        await_stops(1);
        kill(recorder->pid, signals[index]);
        child_expect(recorder, 0);
        expect_complete(END_REQUESTED);
    }
    child_expect(target, 0);
}

TEST(nohup_keeps_a_recording_going)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = start("nohup", STOPFRAME, "record", "-p", target->pid_text);
    await_ticks(1);
    kill(recorder->pid, SIGHUP);
    await_ticks(read_facts(RECORDING).totals.ticks + 100);
    assert_true(read_facts(RECORDING).cut_off);
    end_recorder(recorder);
}

TEST(the_recording_ends_when_the_target_is_killed_even_between_rare_ticks)
{
    /* One tick may give no sample of a running thread, but always gives one of a sleeping one. */
    struct child *target = start("sh", "-c", "echo ready; read line");
    child_await_output(target, "ready");
    await(threads_in_state(target->pid, "S") == 1);
    struct child *recorder = attach(target, "-F", "0.01");
    await(read_facts(RECORDING).totals.samples > 0);
    kill(target->pid, SIGKILL);
    assert_contains(child_expect(recorder, 0)->errors, "the target has exited");
    expect_complete(END_TARGET_EXITED);
    assert_int_equal(read_facts(RECORDING).totals.ticks, 1);
}

TEST(a_launched_command_keeps_its_streams_and_passes_on_its_status)
{
    /* Even -q warns of having no samples, and of a pause so long that it cost ten ticks. */
    struct child *recorder = start(STOPFRAME, "record", EVERY_TICK, "-F", "10", "-q", "sh", "-c",
                                   "cat; echo wrong >&2; exit 7");
    await(read_facts(RECORDING).totals.whole_stacks > 0);
    assert_int_equal(write(recorder->input, "text\n", 5), 5);
    child_expect(recorder, 7);
    assert_string_equal(recorder->output, "text\n");
    assert_string_equal(recorder->errors, "wrong\n");
    run_expecting(128 + SIGSEGV, STOPFRAME, "record", "--", "sh", "-c", "kill -SEGV $$");
}

TEST(the_duration_ends_a_launched_command_and_says_so)
{
    const char *errors = run(STOPFRAME, "record", "-q", "-d", "0.2", "--", "sleep", "1000")->errors;
    assert_contains(errors, "ended sleep with SIGTERM");
    expect_complete(END_DURATION);
}

TEST(a_command_that_ignores_sigterm_is_killed)
{
    struct child *recorder = run("env", "--ignore-signal=TERM", STOPFRAME, "record", "-d", "0.3",
                                 "--", "sh", "-c", "echo pid $$; while :; do :; done");
    assert_contains(recorder->errors, "ended with SIGKILL");
    assert_false(is_alive((pid_t)number_after(recorder->output, "pid ")));
    expect_complete(END_DURATION);
}

TEST(keep_running_leaves_the_command)
{
    struct child *recorder =
        run(STOPFRAME, "record", "-d", "0.2", "--keep-running", "--", "sleep", "1000");
    pid_t command = (pid_t)number_after(recorder->errors, "left running as process ");
    assert_true(is_alive(command));
    assert_false(is_traced(command));
}

TEST(a_signal_to_stopframe_alone_is_not_passed_to_the_command)
{
    struct child *recorder = start(STOPFRAME, "record", "--", "sleep", "1000");
    await(read_facts(RECORDING).totals.samples > 0);
    kill(recorder->pid, SIGTERM);
    child_expect(recorder, 128 + SIGTERM);
    assert_true(is_alive((pid_t)number_after(recorder->errors, "left running as process ")));
    expect_complete(END_REQUESTED);
}

TEST(a_command_that_cannot_run_is_named_and_costs_no_recording)
{
    g_file_set_contents(RECORDING, "precious", -1, NULL);
    g_file_set_contents("plain", "", -1, NULL);
    assert_contains(run_expecting(127, STOPFRAME, "record", "no-such-program")->errors,
                    "cannot run no-such-program: not found");
    assert_contains(run_expecting(127, STOPFRAME, "record", "plain")->errors, "./plain");
    assert_contains(run_expecting(126, STOPFRAME, "record", "./plain")->errors,
                    "Permission denied");
    assert_string_equal(scratch_read(RECORDING, NULL), "precious");
    assert_contains(run_expecting(125, STOPFRAME, "record", "-o", "no/where", "true")->errors,
                    "cannot create no/where");
    g_file_set_contents_full("orphan", "#!/no/such/interpreter\n", -1, 0, 0700, NULL);
    assert_contains(run_expecting(127, STOPFRAME, "record", "./orphan")->errors,
                    "its interpreter /no/such/interpreter is not there");
    g_file_set_contents_full("windows", "#!/bin/sh\r\n", -1, 0, 0700, NULL);
    assert_contains(run_expecting(127, STOPFRAME, "record", "./windows")->errors, "CRLF");
    assert_string_equal(scratch_read(RECORDING, NULL), "precious");
    /* Only exec itself finds out that this one's interpreter cannot be run. */
    g_file_set_contents_full("late", "#!plain\n", -1, 0, 0700, NULL);
    run_expecting(126, STOPFRAME, "record", "./late");
    run_expecting(126, STOPFRAME, "record", "./late");
    assert_string_equal(scratch_read(RECORDING, NULL), "precious");
}

TEST(a_link_is_followed_and_stays_a_link)
{
    assert_int_equal(symlink("elsewhere.rec", RECORDING) || symlink("/proc/self/fd/1", "output"),
                     0);
    struct child *target = start_target(TARGET("split"));
    child_expect(attach(target, "-d", "0.3"), 0);
    child_expect(attach(target, "-d", "0.3"), 0);
    assert_true(g_file_test(RECORDING, G_FILE_TEST_IS_SYMLINK));
    assert_true(read_facts("elsewhere.rec").totals.ticks &&
                read_facts("elsewhere.rec.old").totals.ticks);
    assert_true(
        read_facts(child_expect(attach(target, "-d", "0.3", "-o", "output"), 0)->output_path)
            .totals.ticks);
    assert_true(g_file_test("output", G_FILE_TEST_IS_SYMLINK));
}

TEST(children_that_do_the_work_and_outlive_the_command_are_named)
{
    struct child *recorder = run(STOPFRAME, "record", EVERY_TICK, "-d", "0.5", "--", "sh", "-c",
                                 "sleep 1000 & echo pid $!; wait");
    assert_contains(recorder->errors, scratch_printf("still running:\n  process %.0f",
                                                     number_after(recorder->output, "pid ")));
}

TEST(a_recording_with_no_samples_says_why)
{
    struct child *target = start_target(TARGET("leak_checked-sanitized"), "helper");
    const char *errors;
    /* If the kernel counts CPU time in that moment, it makes a sample without a stack. */
    await(!strstr(errors = child_expect(attach(target, "-d", "1us"), 0)->errors, "[unsampled]"));
    assert_contains(errors, "no samples: no thread could be stopped");
    child_expect(target, 0);
}

TEST(the_shortest_recording_has_a_tick)
{
    child_expect(attach(start_target(TARGET("split")), "-d", "1us"), 0);
    assert_int_equal(read_facts(RECORDING).totals.ticks, 1);
}

TEST(a_killed_recorder_leaves_its_data_and_an_untraced_target)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target);
    await_stops(50);
    pid_t tracer = first_child(recorder->pid);
    assert_string_equal(scratch_read(scratch_printf("/proc/%d/comm", tracer), NULL), "sf-tracer\n");
    assert_string_equal(scratch_read(scratch_printf("/proc/%d/cmdline", tracer), NULL),
                        "sf-tracer");
    kill(-recorder->pid, SIGKILL);
    await(!is_alive(tracer));
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
    struct child *report = run(STOPFRAME, "report");
    assert_contains(report->errors, "cut off");
    assert_contains(report->output, "sixty");
}

TEST(a_killed_tracer_ends_the_recording_with_a_failure)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target);
    await_stops(1);
    kill(first_child(recorder->pid), SIGKILL);
    assert_matches(child_expect(recorder, 1)->errors, "the tracer process \\d+ died");
    expect_complete(END_FAILURE);
    child_expect(target, 0);
}

TEST(a_file_that_cannot_grow_keeps_what_was_written)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder =
        run_expecting(1, "prlimit", "--fsize=4000", STOPFRAME, "record", "-p", target->pid_text);
    assert_contains(recorder->errors, "cannot write " RECORDING ": File too large");
    assert_contains(run(STOPFRAME, "report")->output, "sixty");
    assert_contains(child_expect(attach(target, "-o", "/dev/full"), 1)->errors, "No space left");
    child_expect(target, 0);
}

TEST(an_existing_recording_is_kept_and_one_in_progress_is_not_replaced)
{
    g_file_set_contents(RECORDING, "precious", -1, NULL);
    struct child *target = start_target(TARGET("split"));
    struct child *first = attach(target);
    await_ticks(1);
    assert_contains(child_expect(attach(target), 1)->errors, "still writing " RECORDING);
    end_recorder(first);
    expect_complete(END_REQUESTED);
    assert_string_equal(scratch_read(RECORDING ".old", NULL), "precious");
    struct stat status;
    assert_int_equal(stat(RECORDING, &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(runs_without_samples_do_not_push_out_the_last_good_recording)
{
    g_file_set_contents(RECORDING, "precious", -1, NULL);
    for (int round = 0; round < 3; round++)
        run(STOPFRAME, "record", "--start-paused", "--", "true");
    assert_string_equal(scratch_read(RECORDING ".old", NULL), "precious");
}

TEST(a_recording_can_be_piped_to_report)
{
    struct child *target = start_target(TARGET("split"));
    assert_contains(run("sh", "-c",
                        "\"$0\" record -p $1 --max-overhead 100 -d 0.5 -o - | \"$0\" report -",
                        STOPFRAME, target->pid_text)
                        ->output,
                    "sixty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_attach_ends_at_the_duration_and_leaves_the_target),
        scratch_test(the_closing_lines_charge_a_library_to_its_caller_as_a_report_does),
        scratch_test(they_name_an_inlined_function_as_a_report_does),
        scratch_test(they_name_a_clone_as_a_report_does),
        scratch_test(each_ending_signal_leaves_a_complete_recording),
        scratch_test(nohup_keeps_a_recording_going),
        scratch_test(the_recording_ends_when_the_target_is_killed_even_between_rare_ticks),
        scratch_test(a_launched_command_keeps_its_streams_and_passes_on_its_status),
        scratch_test(the_duration_ends_a_launched_command_and_says_so),
        scratch_test(a_command_that_ignores_sigterm_is_killed),
        scratch_test(keep_running_leaves_the_command),
        scratch_test(a_signal_to_stopframe_alone_is_not_passed_to_the_command),
        scratch_test(a_command_that_cannot_run_is_named_and_costs_no_recording),
        scratch_test(a_link_is_followed_and_stays_a_link),
        scratch_test(children_that_do_the_work_and_outlive_the_command_are_named),
        scratch_test(a_recording_with_no_samples_says_why),
        scratch_test(the_shortest_recording_has_a_tick),
        scratch_test(a_killed_recorder_leaves_its_data_and_an_untraced_target),
        scratch_test(a_killed_tracer_ends_the_recording_with_a_failure),
        scratch_test(a_file_that_cannot_grow_keeps_what_was_written),
        scratch_test(an_existing_recording_is_kept_and_one_in_progress_is_not_replaced),
        scratch_test(runs_without_samples_do_not_push_out_the_last_good_recording),
        scratch_test(a_recording_can_be_piped_to_report),
    };
    return run_test_group(tests);
}
