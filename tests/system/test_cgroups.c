/* Targets in cgroups of the test's own, in whichever version this machine has. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sampler/target/cgroup/cgroup.h"
#include "tests/support/observe.h"

#define TOP "/sys/fs/cgroup"
#define summary(...) run(STOPFRAME, "report", ##__VA_ARGS__)->output
#define cgroup_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, remove_cgroups)

static char *outer, *inner; /* the folders of a cgroup and of its child */

static bool write_setting(const char *folder, const char *name, const char *text)
{
    int file = open(scratch_printf("%s/%s", folder, name), O_WRONLY | O_CLOEXEC);
    return file >= 0 && (write(file, text, strlen(text)) > 0) + (close(file) == 0) == 2;
}

static void make_cgroup(const char *controller)
{
    const char *own = scratch_printf(TOP "/%s", controller);
    outer = g_strdup_printf("%s/stopframe-test-%d-%x", access(own, F_OK) == 0 ? own : TOP, getpid(),
                            g_random_int());
    if (mkdir(outer, 0755) != 0 || access(scratch_printf("%s/cgroup.procs", outer), W_OK) != 0)
        skip_because("cannot make a cgroup");
}

static int remove_cgroups(void **state)
{
    int status = scratch_leave(state);
    if (inner)
        rmdir(inner);
    if (outer)
        rmdir(outer);
    g_clear_pointer(&inner, g_free);
    g_clear_pointer(&outer, g_free);
    return status;
}

/* The quota is the parent's. */
static struct child *start_under_quota(void)
{
    make_cgroup("cpu");
    if (!write_setting(outer, "cpu.max", "10000 100000") &&
        !write_setting(outer, "cpu.cfs_quota_us", "10000"))
        skip_because("a new cgroup has no CPU quota to set");
    inner = g_build_filename(outer, "app", NULL);
    assert_int_equal(mkdir(inner, 0755), 0);
    struct child *target = start_target(TARGET("split"));
    if (!write_setting(inner, "cgroup.procs", target->pid_text))
        skip_because("cannot move a process to a cgroup");
    return target;
}

static void expect_quota(const char *text)
{
    assert_matches(text, "^Quota +cgroup \\S*/stopframe-test-[^/]* may use 0.10 cores, and was "
                         "throttled in [1-9]");
    assert_contains(text, " of 0.10 cores (its cgroup's quota)");
}

TEST(a_quota_is_named_as_the_reason_for_waiting)
{
    struct child *target = start_under_quota();
    assert_between(cgroup_quota_cores(target->pid), 0.1, 0.1);
    child_expect(attach(target, "-d", "1.5"), 0);
    const char *text = summary();
    expect_quota(text);
    assert_matches(text, "^Worst wait .* for a core, because of a cgroup's quota$");
}

TEST(a_quota_is_found_from_inside_a_cgroup_namespace)
{
    struct child *target = start_under_quota();
    if (child_finish(start("unshare", "--cgroup", "true"))->status != 0)
        skip_because("cannot make a cgroup namespace");
    run("sh", "-c", "echo $$ >\"$0\"/cgroup.procs && exec unshare --cgroup \"$@\"", inner,
        STOPFRAME, "record", "-p", target->pid_text, "-d", "1");
    expect_quota(summary());
}

TEST(a_later_file_of_a_series_has_the_quota_too)
{
    child_expect(attach(start_under_quota(), "-d", "2.5", "--rotate", "1s"), 0);
    const char *second = run("sh", "-c", "ls stopframe*.rec | sed -n 2p | tr -d '\n'")->output;
    expect_quota(summary(second));
    expect_quota(run("sh", "-c", "\"$0\" report stopframe*.rec", STOPFRAME)->output);
}

TEST(throttling_before_the_start_is_left_out)
{
    child_expect(attach(start_under_quota(), "--delay", "1.5", "-d", "1"), 0);
    const char *text = summary();
    expect_quota(text);
    assert_between(number_after(text, "throttled in "), 1, 20);
}

TEST(a_cpuset_that_narrows_meanwhile_is_followed)
{
    make_cgroup("cpuset");
    if (sysconf(_SC_NPROCESSORS_ONLN) < 2 || !write_setting(outer, "cpuset.cpus", "0") ||
        !write_setting(outer, "cpuset.mems", "0"))
        skip_because("a new cgroup cannot be given just the first core");
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target);
    await_ticks(10);
    assert_true(write_setting(outer, "cgroup.procs", target->pid_text));
    end_recorder(recorder);
    assert_contains(summary(), " of 1 core (its cpuset) at work");
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        cgroup_test(a_quota_is_named_as_the_reason_for_waiting),
        cgroup_test(a_quota_is_found_from_inside_a_cgroup_namespace),
        cgroup_test(a_later_file_of_a_series_has_the_quota_too),
        cgroup_test(throttling_before_the_start_is_left_out),
        cgroup_test(a_cpuset_that_narrows_meanwhile_is_followed),
    };
    return run_test_group(tests);
}
