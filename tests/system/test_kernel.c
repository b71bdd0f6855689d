/* What the kernel does for a live target: page faults, sleeps, and with --kernel its frames. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/binaries.h"
#include "tests/support/runs.h"
#include "tests/support/users.h"

#define report(...) run(STOPFRAME, "report", ##__VA_ARGS__)->output
#define TO_TRACE (CAPABILITY_BIT(CAP_SYS_PTRACE) | CAPABILITY_BIT(CAP_DAC_READ_SEARCH))

static struct child *start_sleeper(void)
{
    struct child *sleeper = start("sleep", "1000");
    await(strstr(scratch_keep(procfs_read(sleeper->pid, "stat", NULL)), "(sleep) S"));
    return sleeper;
}

TEST(page_faults_are_a_leaf_under_the_line_that_caused_them)
{
    require_architecture("x86_64");
    struct child *recorder = attach(start_target(TARGET("page_faults")), EVERY_TICK, "-F", "500");
    await_stops(300);
    end_recorder(recorder);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";fill_table;\\[page fault\\]"),
                   0.3, 1);
    assert_matches(report(), "^Faults +page faults took .* in fill_table at page_faults.c:\\d+; "
                             "there were [\\d,]{5,} minor");
    assert_between(number_after(report(), " kernel ("), 50, 100);
    assert_matches(report("-v", "lines", "-n", "1"), " page_faults.c:\\d+ +fill_table ");
    assert_matches(report("-v", "lines", "--function", "fill_table", "--asm"),
                   "^ *\\d\\d\\.\\d% .* movb +\\$1, ");
}

TEST(where_a_stop_cannot_show_a_fault_the_summary_has_the_counts_and_the_time)
{
    require_architecture("aarch64");
    struct child *recorder = attach(start_target(TARGET("page_faults")), EVERY_TICK, "-F", "500");
    await_stops(300);
    end_recorder(recorder);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), ";fill_table\\b"), 0.3, 1);
    assert_matches(report(), "^Faults +there were [\\d,]{5,} minor .* kernel took \\d\\d\\.\\d% ");
    assert_between(number_after(report(), " kernel ("), 50, 100);
}

TEST(a_stack_that_is_too_deep_makes_room_for_its_page_fault)
{
    const char *option = NULL;
#ifdef __aarch64__
    require_kernel_stacks();
    option = "--kernel"; /* only that shows a fault */
#endif
    struct child *recorder =
        attach(start_target(TARGET("page_faults"), "20000"), EVERY_TICK, option);
    await_stack("cpu", "^\\[truncated\\];descend;.*;fill_table;\\[page fault\\]");
    end_recorder(recorder);
}

TEST(a_dump_names_the_kernel_function_of_a_sleeper)
{
    struct child *sleeper = start_sleeper();
    const char *csv = run(STOPFRAME, "dump", "-p", sleeper->pid_text, "-f", "csv")->output;
    const char *wchan = scratch_keep(procfs_read(sleeper->pid, "wchan", NULL));
    if (!wchan || !g_ascii_isalpha(wchan[strspn(wchan, "_")]))
        skip_because("this kernel tells no wchan");
    assert_string_equal(csv_field(without_returns(csv), "sleeping", "wchan"), wchan);
}

/* glibc 2.41 makes a blocking call from functions of its own, which only its debug file names. */
#define CANCELLATION "(\\w+_syscall_cancel\\w*;|libc.so.6\\+\\w+;)*"

static void expect_kernel_frames(void)
{
    await_stack("wait", "nanosleep;" CANCELLATION "([\\w.]+_\\[k\\];)+\\w*nanosleep_\\[k\\]");
}

TEST(kernel_frames_lie_under_a_sleepers_own)
{
    require_kernel_stacks();
    struct child *recorder = attach(start_sleeper(), "--kernel");
    expect_kernel_frames();
    end_recorder(recorder);
}

TEST(a_thread_that_computes_gets_no_frames_of_its_interruption)
{
    require_kernel_stacks();
    struct child *recorder =
        attach(start_target(TARGET("split")), "--kernel", EVERY_TICK, "-F", "500");
    await_stops(200);
    end_recorder(recorder);
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "_\\[k\\]"), 0, 0.05);
    assert_lacks(folded, "interrupt_[k]");
}

TEST(the_option_is_refused_without_its_capability)
{
    require_users();
    require_kernel_stacks();
    struct child *refused =
        run_expecting(125, AS(ALICE), "./stopframe", "record", "--kernel", "--", "touch", "ran");
    assert_contains(
        refused->errors,
        "cannot record with --kernel: the kernel shows its stacks only with CAP_SYS_ADMIN");
    assert_false(g_file_test("ran", G_FILE_TEST_EXISTS) ||
                 g_file_test(RECORDING, G_FILE_TEST_EXISTS));
}

TEST(the_option_is_refused_in_a_user_namespace)
{
    require_users();
    require_namespaces();
    require_kernel_stacks();
    assert_contains(run_expecting(125, "unshare", "--map-root-user", STOPFRAME, "record",
                                  "--kernel", "--", "true")
                        ->errors,
                    "only in the initial user namespace");
}

static uint64_t capability_set(pid_t pid, const char *name)
{
    return parse_status_mask(scratch_keep(procfs_read(pid, "status", NULL)), name);
}

TEST(a_lent_capability_serves_only_for_kernel_stacks)
{
    require_users();
    require_privileged_files();
    require_kernel_stacks();
    run("setcap", "cap_sys_ptrace,cap_dac_read_search,cap_sys_admin+ep", "./stopframe");
    const char *pid = start_sleeper()->pid_text;
    struct child *recorder =
        start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "-p", pid, "--kernel");
    expect_kernel_frames();
    pid_t tracer = first_child(recorder->pid);
    assert_int_equal(capability_set(recorder->pid, "CapPrm"), TO_TRACE);
    assert_int_equal(capability_set(tracer, "CapPrm"), TO_TRACE | CAPABILITY_FOR_KERNEL_STACKS);
    await(capability_set(tracer, "CapEff") == TO_TRACE);
    end_recorder(recorder);
    assert_int_equal(unlink(RECORDING), 0);

    recorder = start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "-p", pid);
    await_stack("wait", "nanosleep");
    tracer = first_child(recorder->pid);
    assert_int_equal(capability_set(recorder->pid, "CapPrm"), TO_TRACE);
    assert_int_equal(capability_set(tracer, "CapPrm"), TO_TRACE | CAPABILITY_FOR_KERNEL_STACKS);
    await(capability_set(tracer, "CapEff") == TO_TRACE);
    end_recorder(recorder);
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        scratch_test(page_faults_are_a_leaf_under_the_line_that_caused_them),
        scratch_test(where_a_stop_cannot_show_a_fault_the_summary_has_the_counts_and_the_time),
        scratch_test(a_stack_that_is_too_deep_makes_room_for_its_page_fault),
        scratch_test(a_dump_names_the_kernel_function_of_a_sleeper),
        scratch_test(kernel_frames_lie_under_a_sleepers_own),
        scratch_test(a_thread_that_computes_gets_no_frames_of_its_interruption),
        scratch_test(the_option_is_refused_without_its_capability),
        scratch_test(the_option_is_refused_in_a_user_namespace),
        scratch_test(a_lent_capability_serves_only_for_kernel_stacks),
    };
    return run_test_group(tests);
}
