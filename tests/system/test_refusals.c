/* Each obstacle that the kernel can put up is named, with its remedy. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/users.h"

#define RECORD_BRIEFLY "record", "-d", "0.2", "-p"
#define expect_refusal(pattern, ...) check_refusal(pattern, 1, start(__VA_ARGS__))
#define expect_no_launch(pattern, ...)                                                             \
    check_refusal(pattern, 125, start(__VA_ARGS__, "record", "--", "echo", "ran"))

static void check_refusal(const char *pattern, int status, struct child *recorder)
{
    assert_matches(child_expect(recorder, status)->errors, pattern);
    assert_matches(recorder->errors, "\\Astopframe: cannot [^\n]*; [^\n]*\n\\z");
    assert_string_equal(recorder->output, "");
    assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
}

/* The process that the target "guarded" has made ready. */
static const char *guarded_pid(struct child *target)
{
    return scratch_printf("%.0f", number_after(child_await_output(target, "ready\n"), "pid "));
}

TEST(a_missing_process_is_named)
{
    expect_refusal("process 99999999: there is no such process", STOPFRAME, RECORD_BRIEFLY,
                   "99999999");
}

TEST(stopframe_refuses_itself)
{
    expect_refusal("this stopframe itself", "sh", "-c", "exec \"$0\" record -p $$", STOPFRAME);
}

TEST(a_zombie_and_its_parent_are_named)
{
    struct child *parent = start(TARGET("guarded"), "zombie");
    expect_refusal(scratch_printf("zombie.*parent, process %d,", parent->pid), STOPFRAME,
                   RECORD_BRIEFLY, guarded_pid(parent));
}

TEST(a_process_whose_main_thread_has_exited_is_no_zombie)
{
    require_classic_ptrace();
    run(STOPFRAME, RECORD_BRIEFLY, guarded_pid(start(TARGET("guarded"), "headless")));
    assert_contains(folded_report(RECORDING, "wall"), "outlive_main_thread");
}

TEST(another_tracer_is_named_as_text)
{
    require_classic_ptrace();
    struct child *tracer = start(TARGET("guarded"), "tracer", "gdb\033[2J");
    expect_refusal(scratch_printf("traced by gdb\\\\x1b\\[2J \\(process %d\\)", tracer->pid),
                   STOPFRAME, RECORD_BRIEFLY, guarded_pid(tracer));
}

TEST(another_stopframes_tracer_is_no_obstacle)
{
    require_classic_ptrace();
    run(STOPFRAME, RECORD_BRIEFLY, guarded_pid(start(TARGET("guarded"), "tracer", "sf-tracer")));
    assert_contains(folded_report(RECORDING, "wall"), "start_tracee");
}

TEST(another_users_process_is_refused)
{
    require_users();
    struct child *target = start_target(AS(BOB), install_copy(TARGET("split")));
    expect_refusal("belongs to user 61002, and stopframe runs as user 61001; run stopframe as that",
                   AS(ALICE), "./stopframe", RECORD_BRIEFLY, target->pid_text);
}

TEST(an_undumpable_process_is_refused)
{
    require_users();
    struct child *target = start(AS(ALICE), install_copy(TARGET("guarded")), "undumpable");
    expect_refusal("not dumpable.*as root", AS(ALICE), "./stopframe", RECORD_BRIEFLY,
                   guarded_pid(target));
}

TEST(a_more_capable_process_is_refused)
{
    require_users();
    struct child *target =
        start_target(AS(ALICE), WITH_AMBIENT("+net_raw"), install_copy(TARGET("split")));
    expect_refusal("capabilities that stopframe lacks \\(CAP_NET_RAW\\)", AS(ALICE), "./stopframe",
                   RECORD_BRIEFLY, target->pid_text);
}

TEST(a_container_without_the_capability_is_named)
{
    require_users();
    struct child *target = start_target(AS(BOB), install_copy(TARGET("split")));
    expect_refusal("withholds CAP_SYS_PTRACE; .*--cap-add=SYS_PTRACE", WITHOUT_PTRACE_CAPABILITY,
                   STOPFRAME, RECORD_BRIEFLY, target->pid_text);
}

TEST(the_capability_to_trace_is_not_enough_for_another_users_files)
{
    require_users();
    struct child *target = start_target(AS(BOB), install_copy(TARGET("split")));
    expect_refusal("CAP_SYS_PTRACE but not CAP_DAC_READ_SEARCH", AS(ALICE),
                   WITH_AMBIENT("+sys_ptrace"), "./stopframe", RECORD_BRIEFLY, target->pid_text);
}

TEST(capabilities_in_a_user_namespace_do_not_reach_outside)
{
    if (child_finish(start("unshare", "--map-root-user", "true"))->status != 0)
        skip_because("it needs to make a user namespace");
    struct child *target = start_target(TARGET("split"));
    expect_refusal("in another user namespace", "unshare", "--map-root-user", STOPFRAME,
                   RECORD_BRIEFLY, target->pid_text);
}

TEST(a_hidden_process_is_not_called_missing)
{
    require_users();
    require_namespaces();
    /* The shell stays, as process 1 of the new namespace. */
    expect_refusal("exists, but /proc is mounted with hidepid", "unshare", "--mount", "--pid",
                   "--fork", "sh", "-c", "mount -t proc -o hidepid=2 proc /proc && \"$@\"; exit $?",
                   "sh", AS(ALICE), "./stopframe", RECORD_BRIEFLY, "1");
}

TEST(the_procfs_of_another_namespace_is_not_believed)
{
    require_namespaces();
    expect_no_launch("/proc does not show this PID namespace", WITHOUT_LEAK_CHECK, "unshare",
                     "--pid", "--fork", STOPFRAME);
}

TEST(a_seccomp_filter_is_named_whether_it_refuses_or_kills)
{
    struct child *target = start_target(TARGET("split"));
    const char *calls[] = {"ptrace", "process_vm_readv"}, *actions[] = {"errno", "kill"};
    for (unsigned index = 0; index < 4; index++) {
        const char *call = calls[index / 2], *action = actions[index % 2];
        const char *pattern = scratch_printf("seccomp filter forbids %s to", call);
        expect_refusal(pattern, WITHOUT_LEAK_CHECK, TARGET("forbidding"), call, action, STOPFRAME,
                       RECORD_BRIEFLY, target->pid_text);
        expect_no_launch(pattern, WITHOUT_LEAK_CHECK, TARGET("forbidding"), call, action,
                         STOPFRAME);
    }
}

TEST(a_filter_that_forbids_something_else_is_no_obstacle)
{
    run(TARGET("forbidding"), "acct", "kill", STOPFRAME, "record", EVERY_TICK, "-F", "500", "--",
        TARGET("split"), "300");
    assert_contains(folded_report(RECORDING, "cpu"), "sixty");
}

TEST(a_launch_that_yama_forbids_is_not_run)
{
    require_users();
    require_namespaces();
    expect_no_launch("not run: Yama's ptrace_scope is 3", SEEING_YAMA_SCOPE("3"), STOPFRAME);
    expect_no_launch("not run: Yama's ptrace_scope is 2", SEEING_YAMA_SCOPE("2"), AS(ALICE),
                     "./stopframe");
    assert_string_equal(
        run(SEEING_YAMA_SCOPE("2"), STOPFRAME, "record", "--", "echo", "ran")->output, "ran\n");
}

TEST(access_lost_in_the_middle_is_explained_after_the_target_has_gone)
{
    require_users();
    require_classic_ptrace();
    struct child *target = start(AS(ALICE), install_copy(TARGET("guarded")), "later");
    struct child *recorder = start(AS(ALICE), "./stopframe", "record", "-p", guarded_pid(target));
    await_ticks(1);
    assert_int_equal(write(target->input, "", 1), 1);
    child_await_output(target, "undumpable\n");
    await_ticks(read_facts(RECORDING).totals.ticks + 150);
    child_expect(target, 0);
    assert_contains(child_expect(recorder, 0)->errors,
                    scratch_printf("stacks are missing, because process %d could not be read: it "
                                   "is not dumpable",
                                   target->pid));
}

TEST(a_launched_set_uid_program_is_explained)
{
    require_users();
    require_privileged_files();
    const char *program = install_copy(TARGET("split"));
    assert_int_equal(chown(program, BOB, BOB), 0);
    assert_int_equal(chmod(program, S_ISUID | 0755), 0);
    struct child *recorder = start_target(AS(ALICE), "./stopframe", "record", "--", program);
    await_ticks(20);
    assert_contains(child_expect(recorder, 0)->errors, "set-uid, with the rights of user 61002");
}

TEST(exiting_threads_cause_no_warning)
{
    require_users();
    const char *program = install_copy(TARGET("guarded"));
    struct child *recorder = start_target(AS(ALICE), "./stopframe", "record", "-F", "5k",
                                          EVERY_TICK, "--", program, "churn");
    await_ticks(3000);
    assert_lacks(child_expect(recorder, 0)->errors, "missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_missing_process_is_named),
        scratch_test(stopframe_refuses_itself),
        scratch_test(a_zombie_and_its_parent_are_named),
        scratch_test(a_process_whose_main_thread_has_exited_is_no_zombie),
        scratch_test(another_tracer_is_named_as_text),
        scratch_test(another_stopframes_tracer_is_no_obstacle),
        scratch_test(another_users_process_is_refused),
        scratch_test(an_undumpable_process_is_refused),
        scratch_test(a_more_capable_process_is_refused),
        scratch_test(a_container_without_the_capability_is_named),
        scratch_test(the_capability_to_trace_is_not_enough_for_another_users_files),
        scratch_test(capabilities_in_a_user_namespace_do_not_reach_outside),
        scratch_test(a_hidden_process_is_not_called_missing),
        scratch_test(the_procfs_of_another_namespace_is_not_believed),
        scratch_test(a_seccomp_filter_is_named_whether_it_refuses_or_kills),
        scratch_test(a_filter_that_forbids_something_else_is_no_obstacle),
        scratch_test(a_launch_that_yama_forbids_is_not_run),
        scratch_test(access_lost_in_the_middle_is_explained_after_the_target_has_gone),
        scratch_test(a_launched_set_uid_program_is_explained),
        scratch_test(exiting_threads_cause_no_warning),
    };
    return run_test_group(tests);
}
