/* What being traced for a moment could take from a target: its own use of ptrace, and set-uid. */
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "tests/support/stress.h"
#include "tests/support/users.h"

TEST(a_leak_check_that_has_begun_is_never_refused)
{
    struct child *target = start_target(TARGET("leak_checked-sanitized"), "helper");
    struct child *recorder = attach_stressing(target, NULL);
    await_in_log(target, "its leak check needs ptrace", 1);
    child_expect(target, 0);
    child_expect(recorder, 0);
}

/* A check that begins between the tracer's look and its stop cannot be helped. At this rate that
 * befalls one exit in 300. Without the look, one in five fails. */
TEST(a_leak_check_at_exit_is_recognized)
{
    unsigned collisions = 0;
    run(TARGET("leak_checked-sanitized"));
    for (int round = 0; round < 60; round++) {
        struct child *recorder =
            child_finish(start(STOPFRAME, "record", "-F", "20000", EVERY_TICK, "--log", LOG, "--",
                               TARGET("leak_checked-sanitized")));
        if (strstr(recorder->errors, "LeakSanitizer does not work under ptrace"))
            collisions++;
        else
            assert_lacks(child_expect(recorder, 0)->errors, "Sanitizer");
    }
    assert_between(collisions, 0, 4);
    assert_true(count_in_log("its leak check needs ptrace") > 0);
}

/* ./id takes on another ordinary user's id. */
static void prepare_set_uid_program(void)
{
    struct statvfs file_system;
    if (geteuid() != 0 || statvfs(".", &file_system) != 0 || file_system.f_flag & ST_NOSUID)
        skip_because("it needs root, and a file system that honours set-uid");
    run("cp", STOPFRAME, "/usr/bin/id", ".");
    assert_int_equal(chown(".", NOBODY, NOBODY) || chown("id", 65533, 65533) || chmod("id", 04755),
                     0);
    if (!g_str_equal(run(AS(NOBODY), "./id", "-u")->output, "65533\n"))
        skip_because("set-uid has no effect here");
}

TEST(a_set_uid_program_that_a_script_runs_keeps_its_privilege)
{
    prepare_set_uid_program();
    const char *output = run(AS(NOBODY), "./stopframe", "record", HIGH_RATE, "--", "sh", "-c",
                             "i=0; while [ $((i += 1)) -le 1500 ]; do ./id -u; done")
                             ->output;
    assert_int_equal(strlen(output), 1500 * strlen("65533\n"));
    assert_lacks(output, "65534");
    assert_true(read_facts(RECORDING).totals.stops > 0);
}

TEST(a_wrapper_can_exec_a_set_uid_program)
{
    prepare_set_uid_program();
    for (int round = 0; round < 100; round++)
        assert_string_equal(run(AS(NOBODY), "./stopframe", "record", "-F", "50000",
                                "--max-overhead", "100", "--", "env", "sh", "-c", "exec ./id -u")
                                ->output,
                            "65533\n");
}

TEST(a_program_is_not_stopped_just_after_its_exec)
{
    prepare_set_uid_program();
    run("cp", TARGET("edge_cases"), ".");
    const char *output = run(AS(NOBODY), "./stopframe", "record", EVERY_TICK, "-F", "300", "--",
                             "./edge_cases", "exec-chain")
                             ->output;
    assert_true(read_facts(RECORDING).totals.stops > 100);
    assert_string_equal(output, "");
}

TEST(a_command_that_asks_to_be_traced_by_its_parent_goes_on)
{
    assert_string_equal(run(STOPFRAME, "record", "--", TARGET("edge_cases"), "trace-me")->output,
                        "went on\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_leak_check_that_has_begun_is_never_refused),
        scratch_test(a_leak_check_at_exit_is_recognized),
        scratch_test(a_set_uid_program_that_a_script_runs_keeps_its_privilege),
        scratch_test(a_wrapper_can_exec_a_set_uid_program),
        scratch_test(a_program_is_not_stopped_just_after_its_exec),
        scratch_test(a_command_that_asks_to_be_traced_by_its_parent_goes_on),
    };
    return run_test_group(tests);
}
