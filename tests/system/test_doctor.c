/* stopframe doctor, on the machine and on processes. */
#include <unistd.h>

#include "sampler/doctor/packages.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/builds.h"
#include "tests/support/users.h"

#define SELF_TEST_PASSED "^  ok +self-test "

/* The output on one line, without the breaks that wrapping put in. */
static const char *unwrapped(const struct child *doctor)
{
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    return scratch_keep(g_regex_replace_literal(spaces, doctor->output, -1, 0, " ", 0, NULL));
}

static struct child *examine(const struct child *target)
{
    require_classic_ptrace();
    return run(STOPFRAME, "doctor", "-p", target->pid_text);
}

static struct child *start_built_with(const char *flags)
{
    run("sh", "-c", "cc -O2 -D_GNU_SOURCE $0 -iquote \"$1\" -o app \"$1/tests/targets/split.c\"",
        flags, SOURCE_DIRECTORY);
    return start_target("./app");
}

TEST(a_healthy_machine_passes_and_nothing_is_left_behind)
{
    struct child *doctor = run(STOPFRAME, "doctor");
    const char *subjects[] = {"kernel", "CPU time", "scheduler", "Yama", "capabilities", "seccomp"};
    for (size_t index = 0; index < G_N_ELEMENTS(subjects); index++)
        assert_matches(doctor->output, scratch_printf("^  (ok  |note)  %s ", subjects[index]));
    assert_matches(doctor->output, SELF_TEST_PASSED);
    assert_matches(doctor->output, "^Sampling would work\\.$");
    assert_string_equal(doctor->errors, "");
    assert_string_equal(run("ls")->output, "");
}

TEST(the_self_test_passes_when_stopframe_is_stripped)
{
    run("strip", "-o", "stripped", STOPFRAME);
    assert_matches(run("./stripped", "doctor")->output, SELF_TEST_PASSED);
}

TEST(the_self_test_passes_with_any_privileges)
{
    require_users();
    assert_contains(run(FROM_SHELL_OF(ALICE), "./stopframe", "doctor")->output,
                    "processes of user 61001");
    assert_contains(unwrapped(run(WITHOUT_PTRACE_CAPABILITY, STOPFRAME, "doctor")),
                    "--cap-add=SYS_PTRACE");
    require_privileged_files();
    run("setcap", "cap_sys_ptrace+p", "./stopframe");
    assert_contains(run(FROM_SHELL_OF(ALICE), "./stopframe", "doctor")->output,
                    "grant CAP_DAC_READ_SEARCH");
    run("setcap", "cap_sys_ptrace,cap_dac_read_search+p", "./stopframe");
    struct child *target = start_target(AS(BOB), install_copy(TARGET("split")));
    struct child *doctor =
        run(FROM_SHELL_OF(ALICE), "./stopframe", "doctor", "-p", target->pid_text);
    assert_contains(unwrapped(doctor), "from the executable file");
    assert_matches(doctor->output, "^  yes +yes +yes +/.*/split$");
}

TEST(the_self_test_finds_what_no_other_check_does)
{
    struct child *doctor =
        run_expecting(1, TARGET("forbidding"), "waitid", "errno", STOPFRAME, "doctor");
    assert_matches(doctor->output, "^  ok +seccomp ");
    assert_matches(doctor->output,
                   "^  FAIL +self-test +the tracer process died before sampling began");
}

TEST(a_forbidden_call_fails_the_machine)
{
    struct child *doctor = run_expecting(1, WITHOUT_LEAK_CHECK, TARGET("forbidding"), "ptrace",
                                         "kill", STOPFRAME, "doctor");
    assert_matches(doctor->output, "^  FAIL +seccomp +.*forbids ptrace.*\n +remedy: ");
    assert_matches(doctor->output, "^Sampling would not work\\.$");
}

TEST(root_has_every_facility_and_a_user_is_told_of_two_that_take_privilege)
{
    require_users();
    require_namespaces();
    assert_contains(
        unwrapped(run(STOPFRAME, "doctor")),
        "ok facilities timer_create, sched_setaffinity, process_vm_writev, pidfd_getfd, "
        "get_robust_list, syscall, children, pagemap, wchan, stack, map_files ok ");
    const char *told = unwrapped(run(AS(ALICE), "./stopframe", "doctor"));
    assert_matches(told, "note kernel stack .*no --kernel.* remedy: .*CAP_SYS_ADMIN");
    assert_matches(told, "note map_files .*deleted library.* remedy: .*CAP_CHECKPOINT_RESTORE");
    assert_contains(told, "pagemap, wchan ok self-test");
}

TEST(a_call_that_fails_is_told_with_what_is_lost)
{
    const char *cases[][2] = {
        {"sched_setaffinity", "from another core"},
        {"process_vm_writev", "stay short"},
        {"pidfd_getfd", "MSG_WAITALL"},
        {"get_robust_list", "guessed"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        const char *call = cases[index][0];
        const char *told = unwrapped(run(TARGET("forbidding"), call, "errno", STOPFRAME, "doctor"));
        assert_matches(told,
                       scratch_printf("note system calls %s fails: [^:]*%s[^:]* remedy: allow",
                                      call, cases[index][1]));
        assert_lacks(strstr(told, "ok facilities"), call);
    }
}

TEST(a_call_that_kills_fails_the_machine_and_so_does_having_no_timer)
{
    assert_matches(
        run_expecting(1, TARGET("forbidding"), "pidfd_getfd", "kill", STOPFRAME, "doctor")->output,
        "^  FAIL +system calls +pidfd_getfd kills its caller");
    assert_matches(
        run_expecting(1, TARGET("forbidding"), "timer_create", "errno", STOPFRAME, "doctor")
            ->output,
        "^  FAIL +system calls +timer_create fails");
}

TEST(a_file_that_procfs_lacks_is_told_and_sampling_still_works)
{
    const char *names[] = {"syscall", "children", "pagemap", "wchan"};
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        const char *told = unwrapped(run(TARGET("hiding"), names[index], STOPFRAME, "doctor"));
        assert_matches(told, scratch_printf("note /proc no /proc/TID/%s: [^:]* remedy: .*CONFIG_",
                                            names[index]));
        assert_contains(told, "ok self-test");
    }
}

static const char *output_after_one_warning(const struct child *command)
{
    const char *warning = "this kernel has no /proc/TID/syscall";
    assert_contains(command->errors, warning);
    assert_lacks(strstr(command->errors, warning) + 1, warning);
    assert_lacks(command->errors, "could not be read");
    return command->output;
}

#define WITHOUT_SYSCALL_FILE(...)                                                                  \
    output_after_one_warning(run(TARGET("hiding"), "syscall", STOPFRAME, __VA_ARGS__))

TEST(without_the_syscall_file_each_command_says_so_once_and_goes_on)
{
    require_classic_ptrace();
    struct child *busy = start_target(TARGET("split"));
    struct child *asleep = start_target(TARGET("guarded"), "later");
    const char *both = scratch_printf("%d,%d", busy->pid, asleep->pid);
    WITHOUT_SYSCALL_FILE("record", EVERY_TICK, "-d", "1", "-p", both);
    assert_between(folded_share(folded_report(RECORDING, "cpu"), "^_start;.*;main\\b"), 0.9, 1);
    assert_true(folded_weight(folded_report(RECORDING, "wait"), "") > 500000);
    assert_contains(WITHOUT_SYSCALL_FILE("dump", "-p", both), " main");
    assert_contains(WITHOUT_SYSCALL_FILE("top", EVERY_TICK, "-d", "1", "-p", both), "sixty");
    WITHOUT_SYSCALL_FILE("record", EVERY_TICK, "--", TARGET("split"), "500");
    assert_contains(folded_report(RECORDING, "cpu"), ";main;sixty");
    child_expect(busy, 0);
}

TEST(each_scope_of_yama_is_told)
{
    require_users();
    require_namespaces();
    assert_matches(run(SEEING_YAMA_SCOPE("1"), AS(ALICE), "./stopframe", "doctor")->output,
                   "^  note +Yama +.*launching works");
    assert_matches(run(SEEING_YAMA_SCOPE("2"), STOPFRAME, "doctor")->output,
                   "^  ok +Yama +.*CAP_SYS_PTRACE overrides");
    assert_matches(run_expecting(1, SEEING_YAMA_SCOPE("3"), STOPFRAME, "doctor")->output,
                   "^  FAIL +Yama +.*is 3");
}

TEST(the_target_is_not_so_much_as_woken)
{
    struct child *target = start_target(TARGET("guarded"), "later");
    await(threads_in_state(target->pid, "S") == 1);
    int64_t switches = procfs_status_number(target->pid, "voluntary_ctxt_switches");
    assert_matches(examine(target)->output, "^  ok +permission ");
    assert_int_equal(procfs_status_number(target->pid, "voluntary_ctxt_switches"), switches);
}

TEST(a_refusal_comes_with_its_remedy)
{
    assert_matches(run_expecting(1, STOPFRAME, "doctor", "-p", "99999999")->output,
                   "^  FAIL +permission +there is no such process\n +remedy: ");
}

TEST(a_program_built_with_everything_needs_nothing)
{
    struct child *doctor = examine(start_built_with("-g"));
    assert_matches(doctor->output, "module\n  yes +yes +yes +/.*/app$");
    assert_lacks(unwrapped(doctor), ": app");
}

TEST(missing_debug_info_is_found)
{
    struct child *doctor = examine(start_built_with(""));
    assert_matches(doctor->output, "^  yes +yes +no +/.*/app$");
    assert_contains(unwrapped(doctor), "build with -g: app");
}

TEST(missing_symbols_are_found)
{
    struct child *doctor = examine(start_built_with("-s"));
    assert_matches(doctor->output, "^  yes +no +no +/.*/app$");
    assert_matches(unwrapped(doctor), "do not strip[^*]*: app");
}

TEST(missing_unwind_tables_are_found_beside_those_of_the_start_up_code)
{
    struct child *doctor = examine(start_built_with(NO_TABLES));
    assert_matches(doctor->output, "^  partial +yes +no +/.*/app$");
    assert_contains(unwrapped(doctor), "-fasynchronous-unwind-tables: app");
}

TEST(a_debug_frame_section_counts_as_unwind_tables)
{
    assert_matches(examine(start_built_with("-g " NO_TABLES))->output,
                   "^  yes +yes +yes +/.*/app$");
}

TEST(an_installed_program_leads_to_its_debug_package)
{
    if (!g_file_test("/usr/bin/dpkg-query", G_FILE_TEST_IS_EXECUTABLE))
        skip_because("this system has no dpkg");
    struct child *doctor = examine(start_target("/bin/bash", "-c", "echo ready; read"));
    if (g_regex_match_simple("yes +/(usr/)?bin/bash\n", doctor->output, 0, 0))
        skip_because("the debug info of bash is installed");
    assert_contains(unwrapped(doctor), "apt install bash-dbgsym");
}

TEST(debug_packages_are_named_as_debian_names_them)
{
    const char *cases[][2] = {
        {"libc6:amd64", "libc6-dbg"},
        {"libc6:i386", "libc6-dbg:i386"},
        {"python3.11-minimal", "python3.11-dbg"},
        {"libstdc++6:amd64", "libstdc++6-dbgsym"},
        {"one, other", "one-dbgsym"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_string_equal(scratch_keep(packages_debug_name(cases[index][0])), cases[index][1]);
}

TEST(a_target_is_found_by_name_and_its_text_stays_text)
{
    require_classic_ptrace();
    const char *name = scratch_printf("sf%d\033[2J", getpid()),
               *path = scratch_printf("./%s", name);
    run("strip", "-o", path, TARGET("split"));
    struct child *target = start_target(path);
    const char *output = run(STOPFRAME, "doctor", "-n", name)->output;
    assert_matches(output, scratch_printf("^Process %d: .*\\\\x1b\\[2J", target->pid));
    assert_lacks(output, "\033");
}

TEST(misuse_exits_2_and_help_has_examples)
{
    assert_contains(run_expecting(2, STOPFRAME, "doctor", "1234")->errors, "put -p before");
    assert_contains(run_expecting(2, STOPFRAME, "doctor", "-p", "x")->errors, "process id");
    assert_contains(run(STOPFRAME, "doctor", "--help")->output, "Examples:");
    assert_contains(run_expecting(1, "sh", "-c", "\"$0\" doctor >/dev/full", STOPFRAME)->errors,
                    "cannot write");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_healthy_machine_passes_and_nothing_is_left_behind),
        scratch_test(the_self_test_passes_when_stopframe_is_stripped),
        scratch_test(the_self_test_passes_with_any_privileges),
        scratch_test(the_self_test_finds_what_no_other_check_does),
        scratch_test(a_forbidden_call_fails_the_machine),
        scratch_test(root_has_every_facility_and_a_user_is_told_of_two_that_take_privilege),
        scratch_test(a_call_that_fails_is_told_with_what_is_lost),
        scratch_test(a_call_that_kills_fails_the_machine_and_so_does_having_no_timer),
        scratch_test(a_file_that_procfs_lacks_is_told_and_sampling_still_works),
        scratch_test(without_the_syscall_file_each_command_says_so_once_and_goes_on),
        scratch_test(each_scope_of_yama_is_told),
        scratch_test(the_target_is_not_so_much_as_woken),
        scratch_test(a_refusal_comes_with_its_remedy),
        scratch_test(a_program_built_with_everything_needs_nothing),
        scratch_test(missing_debug_info_is_found),
        scratch_test(missing_symbols_are_found),
        scratch_test(missing_unwind_tables_are_found_beside_those_of_the_start_up_code),
        scratch_test(a_debug_frame_section_counts_as_unwind_tables),
        scratch_test(an_installed_program_leads_to_its_debug_package),
        scratch_test(debug_packages_are_named_as_debian_names_them),
        scratch_test(a_target_is_found_by_name_and_its_text_stays_text),
        scratch_test(misuse_exits_2_and_help_has_examples),
    };
    return run_test_group(tests);
}
