/* Which capabilities each process keeps, and what a user and a launched command get from them. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/privileges.h"
#include "sampler/target/procfs/process.h"
#include "tests/support/users.h"

#define FOR_TARGETS (CAPABILITY_BIT(CAP_SYS_PTRACE) | CAPABILITY_BIT(CAP_DAC_READ_SEARCH))
#define NEEDED "cap_sys_ptrace,cap_dac_read_search"
#define TOO_MANY NEEDED ",cap_dac_override,cap_fowner,cap_net_raw"

/* So that a share of the time rests on hundreds of samples. */
#define OFTEN EVERY_TICK, "-F", "500"

static const char *const generous_grants[] = {TOO_MANY "+ep", TOO_MANY "+p"};

static void grant(const char *capabilities)
{
    require_privileged_files();
    run("setcap", capabilities, "./stopframe");
}

static uint64_t capability_set(pid_t pid, const char *label)
{
    const char *status = scratch_keep(procfs_read(pid, "status", NULL));
    assert_non_null(status);
    return strtoull(strstr(status, label) + strlen(label), NULL, 16);
}

static void expect_only(pid_t pid, uint64_t capabilities)
{
    assert_int_equal(capability_set(pid, "CapPrm:"), capabilities);
    assert_int_equal(capability_set(pid, "CapInh:") | capability_set(pid, "CapAmb:"), 0);
}

static void expect_whole_stacks(void)
{
    const char *folded = folded_report(RECORDING, "cpu");
    assert_between(folded_share(folded, "^_start;.*;main;sixty"), 0.2, 1);
    assert_between(folded_share(folded, "^_start;.*;main\\b"), 0.8, 1);
    assert_int_equal(unlink(RECORDING), 0);
}

/* Bob's process, whose executable nobody else can read. */
static struct child *start_private_target(void)
{
    const char *program = install_copy(TARGET("split"));
    assert_int_equal(chown(program, BOB, BOB), 0);
    assert_int_equal(chmod(program, 0700), 0);
    return start_target(AS(BOB), program);
}

static void expect_attach_keeps(struct child *recorder, uint64_t in_command, uint64_t in_tracer)
{
    await_stops(200);
    expect_only(recorder->pid, in_command);
    expect_only(first_child(recorder->pid), in_tracer);
    end_recorder(recorder);
    expect_whole_stacks();
}

TEST(an_ordinary_user_attaches_and_launches)
{
    require_users();
    require_classic_ptrace();
    const char *program = install_copy(TARGET("split"));
    struct child *target = start_target(AS(ALICE), program);
    expect_attach_keeps(start(AS(ALICE), "./stopframe", "record", OFTEN, "-p", target->pid_text), 0,
                        0);
    run(AS(ALICE), "./stopframe", "record", OFTEN, "--", program, "500");
    expect_whole_stacks();
}

TEST(root_keeps_only_what_sampling_needs)
{
    require_users();
    uint64_t for_command =
        CAPABILITY_BIT(CAP_CHECKPOINT_RESTORE) | CAPABILITY_BIT(CAP_SYS_RESOURCE);
    if (!(privileges_held() & CAPABILITY_BIT(CAP_CHECKPOINT_RESTORE)))
        skip_because("root lacks CAP_CHECKPOINT_RESTORE");
    expect_attach_keeps(attach(start_private_target(), OFTEN),
                        FOR_TARGETS | (for_command & privileges_held()),
                        FOR_TARGETS | (privileges_held() & CAPABILITY_FOR_KERNEL_STACKS));
}

TEST(ambient_capabilities_are_used_and_the_rest_dropped)
{
    require_users();
    expect_attach_keeps(
        start(AS(ALICE), WITH_AMBIENT("+sys_ptrace,+dac_read_search,+net_raw,+kill"), "./stopframe",
              "record", OFTEN, "-p", start_private_target()->pid_text),
        FOR_TARGETS, FOR_TARGETS);
}

TEST(file_capabilities_are_used_and_the_rest_dropped)
{
    require_users();
    struct child *target = start_private_target();
    for (size_t index = 0; index < G_N_ELEMENTS(generous_grants); index++) {
        grant(generous_grants[index]);
        expect_attach_keeps(
            start(FROM_SHELL_OF(ALICE), "./stopframe", "record", OFTEN, "-p", target->pid_text),
            FOR_TARGETS, FOR_TARGETS);
    }
}

static bool sleeps_in_write(pid_t pid)
{
    g_autofree char *call = procfs_read(pid, "syscall", NULL);
    return call && g_str_has_prefix(call, G_STRINGIFY(SYS_write) " ") && threads_in_state(pid, "S");
}

/* A log that nobody reads holds the command inside the sampler's sink. */
TEST(file_capabilities_are_out_of_effect_while_records_are_written)
{
    require_users();
    struct child *target = start_private_target();
    grant(NEEDED "+p");
    run("mkfifo", "-m", "666", "log");
    int log = open("log", O_RDWR | O_CLOEXEC);
    assert_true(fcntl(log, F_SETPIPE_SZ, 4096) > 0);
    struct child *recorder = start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "-qvv", "--log",
                                   "log", EVERY_TICK, "-p", target->pid_text);
    await(sleeps_in_write(recorder->pid));
    uint64_t in_effect = capability_set(recorder->pid, "CapEff:");
    close(log);
    assert_int_equal(in_effect, 0);
}

TEST(root_without_the_capability_to_trace_still_samples_its_equals)
{
    require_users();
    require_classic_ptrace();
    struct child *target = start_target(WITHOUT_PTRACE_CAPABILITY, TARGET("split"));
    run(WITHOUT_PTRACE_CAPABILITY, STOPFRAME, "record", OFTEN, "-d", "0.5", "-p", target->pid_text);
    expect_whole_stacks();
}

TEST(root_writes_and_replaces_wherever_root_can)
{
    require_users();
    run(AS(ALICE), "sh", "-c", "mkdir -m 1700 hers && umask 77 && touch hers/rec hers/report");
    run(STOPFRAME, "record", OFTEN, "-o", "hers/rec", "--", TARGET("split"), "300");
    assert_true(g_file_test("hers/rec.old", G_FILE_TEST_EXISTS));
    run(STOPFRAME, "report", "hers/rec", "-o", "hers/report");
    assert_contains(scratch_read("hers/report", NULL), "sixty");
}

TEST(a_command_that_changed_its_user_is_still_ended)
{
    require_users();
    struct child *recorder = start_target(STOPFRAME, "record", "--start-paused", "-d", "0.2", "--",
                                          AS(BOB), install_copy(TARGET("split")));
    /* The tracer gives up its capabilities after the launch, and before it pauses. */
    await(strstr(scratch_read(recorder->errors_path, NULL), "paused"));
    expect_only(first_child(recorder->pid), FOR_TARGETS | CAPABILITY_BIT(CAP_KILL) |
                                                (privileges_held() & CAPABILITY_FOR_KERNEL_STACKS));
    kill(recorder->pid, SIGUSR2);
    await(!is_alive(recorder->pid));
    assert_contains(child_expect(recorder, 0)->errors, "with SIGTERM");
}

static void expect_denied(struct child *child, int status)
{
    assert_contains(child_expect(child, status)->errors, "Permission denied");
}

static void expect_no_power_over_files(void)
{
    expect_denied(start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "-o", "closed/new", "true"),
                  125);
    expect_denied(start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "-o", "closed/rec", "true"),
                  125);
    expect_denied(start(FROM_SHELL_OF(ALICE), "./stopframe", "record", "--", "closed/program"),
                  126);
    run_expecting(127, FROM_SHELL_OF(ALICE), "PATH=closed", "./stopframe", "record", "program");
    expect_denied(start(FROM_SHELL_OF(ALICE), "./stopframe", "report", "closed/rec"), 1);
    expect_denied(
        start(FROM_SHELL_OF(ALICE), "./stopframe", "report", "sticky/rec", "-o", "closed/new"), 1);
    run_expecting(125, FROM_SHELL_OF(ALICE), "./stopframe", "record", "-o", "sticky/rec", "true");
    assert_string_equal(run("ls", "closed", "sticky")->output,
                        "closed:\nprogram\nrec\n\nsticky:\nrec\n");
}

TEST(file_capabilities_give_no_power_over_files)
{
    require_users();
    run("sh", "-c", "mkdir -m 700 closed && mkdir -m 1777 sticky && cp /bin/true closed/program");
    run(STOPFRAME, "record", "-o", "closed/rec", "--", TARGET("split"), "50");
    run("install", "-m", "644", "closed/rec", "sticky/rec");
    for (size_t index = 0; index < G_N_ELEMENTS(generous_grants); index++) {
        grant(generous_grants[index]);
        expect_no_power_over_files();
    }
}

TEST(report_keeps_nothing_from_the_file)
{
    require_users();
    grant(TOO_MANY "+ep");
    assert_int_equal(mkfifo("input", 0600), 0);
    assert_int_equal(chown("input", ALICE, ALICE), 0);
    struct child *reporter = start(FROM_SHELL_OF(ALICE), "./stopframe", "report", "input");
    int writer;
    await((writer = open("input", O_WRONLY | O_NONBLOCK | O_CLOEXEC)) >= 0);
    expect_only(reporter->pid, 0);
    close(writer);
}

#define expect_same_credentials(...)                                                               \
    assert_string_equal(                                                                           \
        run(__VA_ARGS__, "./stopframe", "record", "-o", "/dev/null", "./credentials")->output,     \
        run(__VA_ARGS__, "./credentials")->output)

TEST(a_launched_command_has_what_it_would_have_had)
{
    require_users();
    install_copy(TARGET("credentials"));
    expect_same_credentials("env");
    expect_same_credentials("setpriv", "--no-new-privs");
    expect_same_credentials("setpriv", "--inh-caps=+net_raw", "--bounding-set=-chown");
    expect_same_credentials("setpriv", "--securebits=+noroot",
                            WITH_AMBIENT("+sys_ptrace,+dac_override"));
    expect_same_credentials(AS(ALICE));
    expect_same_credentials(AS(ALICE), WITH_AMBIENT("+sys_ptrace,+net_raw"), "--no-new-privs");
}

TEST(a_launched_command_gains_and_loses_nothing_by_file_capabilities)
{
    require_users();
    install_copy(TARGET("credentials"));
    for (size_t index = 0; index < G_N_ELEMENTS(generous_grants); index++) {
        grant(generous_grants[index]);
        expect_same_credentials(AS(ALICE), "--inh-caps=+net_raw", "env");
        expect_same_credentials(FROM_SHELL_OF(ALICE), "LD_LIBRARY_PATH=/opt/lib",
                                "TMPDIR=/var/tmp");
        expect_same_credentials("env");
    }
}

TEST(a_command_is_found_wherever_ambient_capabilities_reach)
{
    require_users();
    run("sh", "-c", "mkdir -m 700 closed && cp /bin/true closed/program");
    run(AS(ALICE), WITH_AMBIENT("+dac_read_search"), "./stopframe", "record", "closed/program");
}

TEST(a_set_uid_stopframe_refuses_to_run)
{
    require_users();
    require_privileged_files();
    assert_int_equal(chown("stopframe", BOB, BOB), 0);
    assert_int_equal(chmod("stopframe", S_ISUID | 0755), 0);
    struct child *child = child_finish(start(AS(ALICE), "./stopframe", "record", "--", "id"));
    assert_int_not_equal(child->status, 0);
    assert_contains(child->errors, "will not run set-uid");
    assert_string_equal(child->output, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_ordinary_user_attaches_and_launches),
        scratch_test(root_keeps_only_what_sampling_needs),
        scratch_test(ambient_capabilities_are_used_and_the_rest_dropped),
        scratch_test(file_capabilities_are_used_and_the_rest_dropped),
        scratch_test(file_capabilities_are_out_of_effect_while_records_are_written),
        scratch_test(root_without_the_capability_to_trace_still_samples_its_equals),
        scratch_test(root_writes_and_replaces_wherever_root_can),
        scratch_test(a_command_that_changed_its_user_is_still_ended),
        scratch_test(file_capabilities_give_no_power_over_files),
        scratch_test(report_keeps_nothing_from_the_file),
        scratch_test(a_launched_command_has_what_it_would_have_had),
        scratch_test(a_launched_command_gains_and_loses_nothing_by_file_capabilities),
        scratch_test(a_command_is_found_wherever_ambient_capabilities_reach),
        scratch_test(a_set_uid_stopframe_refuses_to_run),
    };
    return run_test_group(tests);
}
