/* Finding and reading cgroups in made-up trees. ./proc stands for procfs, and each process's root
 * is a folder in it. */
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "sampler/target/cgroup/cgroup.h"
#include "sampler/target/cgroup/monitor.h"
#include "sampler/target/steal.h"
#include "tests/support/child.h"

#define OURS "proc/self/root"
#define UNIFIED "cgroup2 cgroup2 rw,nsdelegate"

static void put(const char *path, const char *text)
{
    assert_int_equal(g_mkdir_with_parents(scratch_keep(g_path_get_dirname(path)), 0700), 0);
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

static const char *mount_line(const char *root, const char *point, const char *type)
{
    struct stat status;
    put("any", "");
    assert_int_equal(stat("any", &status), 0);
    return scratch_printf("40 36 %u:%u %s %s rw,relatime shared:9 - %s\n", major(status.st_dev),
                          minor(status.st_dev), root, point, type);
}

static void put_process(int pid, char state, const char *cgroups)
{
    GString *stat = g_string_new(scratch_printf("%d (app) %c", pid, state));
    for (int field = 0; field < 50; field++)
        g_string_append(stat, " 0");
    put(scratch_printf("proc/%d/stat", pid), scratch_keep(g_string_free(stat, false)));
    put(scratch_printf("proc/%d/cgroup", pid), cgroups);
}

static void put_throttling(const char *folder, unsigned periods, unsigned throttled)
{
    put(scratch_printf("%s/cpu.stat", folder),
        scratch_printf("usage_usec 1\nnr_periods %u\nnr_throttled %u\nthrottled_usec %u\n", periods,
                       throttled, throttled * 1000));
}

static void put_unified(const char *folder, const char *limit)
{
    put(scratch_printf("%s/cgroup.procs", folder), "");
    put(scratch_printf("%s/cpu.max", folder), limit);
    put_throttling(folder, 0, 0);
}

/* Of process 7: its path and its tightest quota. */
static const char *found(void)
{
    struct cgroup *cgroup = cgroup_find("proc", 7, "cpu");
    const char *text = cgroup
                           ? scratch_printf("%s %g", (char *)scratch_keep(cgroup_path(cgroup, 0)),
                                            cgroup_tightest_quota(cgroup))
                           : "none";
    cgroup_destroy(cgroup);
    return text;
}

TEST(the_tightest_quota_may_be_an_ancestors)
{
    put("proc/self/mountinfo", mount_line("/", "/cg", UNIFIED));
    put_process(7, 'R', "0::/pods/pod/app\n");
    put_unified(OURS "/cg/pods/pod/app", "max 100000\n");
    assert_string_equal(found(), "/pods/pod/app 0");
    put_unified(OURS "/cg/pods/pod", "150000 100000\n");
    put_unified(OURS "/cg/pods", "100000 50000\n");
    assert_string_equal(found(), "/pods/pod/app 1.5");
}

TEST(version_1_is_read_where_it_has_the_controller)
{
    put("proc/self/mountinfo",
        scratch_printf("%s%s%s", mount_line("/", "/unified", UNIFIED),
                       mount_line("/", "/sets", "cgroup cgroup rw,cpuset"),
                       mount_line("/", "/odd\\040place", "cgroup none rw,cpuacct,cpu")));
    put_process(7, 'R', "3:cpuset:/few\n2:cpu,cpuacct:/a:b\n0::/other\n");
    put_unified(OURS "/unified/other", "90000 100000\n");
    put(OURS "/odd place/cpu.cfs_quota_us", "-1\n");
    put(OURS "/odd place/a:b/cgroup.procs", "");
    put(OURS "/odd place/a:b/cpu.cfs_quota_us", "5000\n");
    put(OURS "/odd place/a:b/cpu.cfs_period_us", "20000\n");
    put(OURS "/sets/few/cgroup.procs", "");
    put(OURS "/sets/few/cpuset.effective_cpus", "0-2,8\n");
    assert_string_equal(found(), "/a:b 0.25");
    struct cgroup *cpuset = cgroup_find("proc", 7, "cpuset");
    assert_int_equal(cgroup_read_cpuset(cpuset), 4);
    cgroup_destroy(cpuset);
    struct throttling counts =
        parse_throttling("nr_periods 9\nnr_throttled 4\nthrottled_time 7000999\n");
    assert_memory_equal(&counts, (&(struct throttling){9, 4, 7000}), sizeof counts);
}

TEST(of_several_mounts_the_one_with_the_most_ancestors_is_used)
{
    const char *part = mount_line("/pod/app", "/mine", UNIFIED);
    const char *alike = mount_line("/po", "/alike", UNIFIED);
    put_process(7, 'R', "0::/pod/app\n");
    put_unified(OURS "/mine", "200000 100000\n");
    put_unified(OURS "/all/pod/app", "200000 100000\n");
    put_unified(OURS "/all/pod", "50000 100000\n");
    put("proc/self/mountinfo", scratch_printf("%s%s", alike, part));
    assert_string_equal(found(), "/pod/app 2");
    put("proc/self/mountinfo", scratch_printf("%s%s", part, mount_line("/", "/all", UNIFIED)));
    assert_string_equal(found(), "/pod/app 0.5");
}

TEST(a_cgroup_outside_our_namespace_is_read_through_the_targets_mount)
{
    put("proc/self/mountinfo", mount_line("/", "/cg", UNIFIED));
    put_unified(OURS "/cg", "10000 100000\n");
    put_unified(OURS "/sibling", "10000 100000\n");
    put_process(7, 'R', "0::/../sibling\n");
    assert_string_equal(found(), "none");
    put("proc/7/mountinfo", mount_line("/../sibling", "/sys/fs/cgroup", UNIFIED));
    put_unified("proc/7/root/sys/fs/cgroup", "300000 100000\n");
    assert_string_equal(found(), "/../sibling 3");
}

TEST(a_mount_from_outside_our_namespace_is_searched_for_the_process)
{
    put("proc/self/mountinfo", mount_line("/../..", "/cg", UNIFIED));
    put_process(7, 'R', "0::/app\n");
    put_unified(OURS "/cg/a/x/app", "10000 100000\n");
    put(OURS "/cg/a/x/app/cgroup.threads", "70\n17\n");
    assert_string_equal(found(), "none");
    put_unified(OURS "/cg/b", "20000 100000\n");
    put_unified(OURS "/cg/b/y/app", "max 100000\n");
    put(OURS "/cg/b/y/app/cgroup.threads", "5\n7\n");
    assert_string_equal(found(), "/../../b/y/app 0.2");
}

TEST(what_is_not_the_cgroups_own_file_is_not_read)
{
    put_process(7, 'R', "0::/app\n");
    put_unified(OURS "/cg/app", "50000 100000\n");
    put("proc/self/mountinfo", "40 36 511:511 / /cg rw - " UNIFIED "\n");
    assert_string_equal(found(), "none");
    put("proc/self/mountinfo", mount_line("/", "/cg", UNIFIED));
    assert_int_equal(mkfifo(OURS "/cg/cpu.max", 0600), 0);
    assert_string_equal(found(), "/app 0.5");
}

TEST(malformed_limits_are_none)
{
    static const char *const quotas[] = {"", "max 100000", "-1 100000", "0 100000", "5000", "5 0"};
    for (size_t index = 0; index < G_N_ELEMENTS(quotas); index++)
        assert_false(parse_cpu_quota(quotas[index], &(struct cpu_quota){0}));
    static const char *const lists[] = {"", "\n", "3-1", "0-18446744073709551615", "x"};
    for (size_t index = 0; index < G_N_ELEMENTS(lists); index++)
        assert_int_equal(parse_core_count(lists[index]), 0);
}

static char records[4096];

static void describe(void *unused G_GNUC_UNUSED, const struct record *record)
{
    const struct record_quota *quota = &record->quota;
    g_strlcat(records,
              record->type == RECORD_CGROUP
                  ? scratch_printf("%" PRIu64 " in '%s' on %" PRIu64 "; ", record->cgroup.process,
                                   record->cgroup.path, record->cgroup.cpuset_cores)
                  : scratch_printf("%s %" PRIu64 "/%" PRIu64 " for %" PRIu64 " in %" PRIu64 "; ",
                                   quota->path, quota->throttled_periods, quota->periods,
                                   quota->throttled_us, quota->span_us),
              sizeof records);
}

static void expect_reading(struct cgroup_monitor *monitor, uint64_t now_us, const char *expected)
{
    cgroup_monitor_read(monitor, now_us);
    assert_string_equal(records, expected);
    *records = '\0';
}

/* Processes 1 and 2, with the ids 7 and 8, in /pod/a and /pod/b of a machine with four cores. */
static struct cgroup_monitor *monitor_pod(const char *limit)
{
    *records = '\0';
    put("proc/self/mountinfo", mount_line("/", "/cg", UNIFIED));
    put(OURS "/cg/cpuset.cpus.effective", "0-3\n");
    put_unified(OURS "/cg/pod", limit);
    put_unified(OURS "/cg/pod/a", "max 100000\n");
    put_unified(OURS "/cg/pod/b", "max 100000\n");
    put_process(7, 'R', "0::/pod/a\n");
    put_process(8, 'S', "0::/pod/b\n");
    struct cgroup_monitor *monitor =
        cgroup_monitor_create("proc", 4, (struct record_sink){describe, NULL});
    cgroup_monitor_add(monitor, 1, 7, 0);
    cgroup_monitor_add(monitor, 2, 8, 0);
    return monitor;
}

TEST(a_shared_ancestor_is_recorded_once_and_a_pause_is_left_out)
{
    struct cgroup_monitor *monitor = monitor_pod("50000 100000\n");
    put_throttling(OURS "/cg/pod", 3, 2);
    expect_reading(monitor, 300,
                   "1 in '/pod/a' on 0; 2 in '/pod/b' on 0; /pod 2/3 for 2000 in 300; ");
    put_throttling(OURS "/cg/pod", 100, 90);
    expect_reading(monitor, 300, "");
    put_throttling(OURS "/cg/pod", 102, 91);
    cgroup_monitor_remove(monitor, 1);
    cgroup_monitor_remove(monitor, 2);
    expect_reading(monitor, 500, "/pod 1/2 for 1000 in 200; ");
    expect_reading(monitor, 700, "");
    cgroup_monitor_destroy(monitor);
}

TEST(limits_and_moves_are_recorded_when_they_come)
{
    struct cgroup_monitor *monitor = monitor_pod("max 100000\n");
    expect_reading(monitor, 100, "");
    put(OURS "/cg/pod/cpuset.cpus.effective", "1,3\n");
    expect_reading(monitor, 200, "1 in '' on 2; 2 in '' on 2; ");
    put_unified(OURS "/cg/pod/a", "50000 100000\n");
    expect_reading(monitor, 300, "1 in '/pod/a' on 2; ");
    put_process(8, 'S', "0::/pod/a\n");
    put_process(7, 'Z', "0::/\n");
    expect_reading(monitor, 400, "2 in '/pod/a' on 2; /pod/a 0/0 for 0 in 100; ");
    run("rm", "-r", (OURS "/cg/pod"));
    expect_reading(monitor, 500, "");
    cgroup_monitor_destroy(monitor);
}

TEST(a_cgroup_that_was_read_through_a_process_outlives_it)
{
    struct cgroup_monitor *monitor = monitor_pod("max 100000\n");
    for (int pid = 20; pid <= 21; pid++) {
        put_process(pid, 'R', "0::/../box\n");
        put(scratch_printf("proc/%d/mountinfo", pid), mount_line("/../box", "/cg", UNIFIED));
        put_unified(scratch_printf("proc/%d/root/cg", pid), "50000 100000\n");
        cgroup_monitor_add(monitor, pid, pid, 0);
    }
    *records = '\0';
    run("rm", "-r", "proc/20");
    cgroup_monitor_remove(monitor, 20);
    put_throttling("proc/21/root/cg", 2, 1);
    expect_reading(monitor, 200, "/../box 1/2 for 1000 in 200; ");
    cgroup_monitor_destroy(monitor);
}

TEST(steal_is_recorded_only_where_there_is_any_and_not_over_a_pause)
{
    struct steal_meter meter = {0};
    struct record_steal steal;
    assert_false(steal_meter_add(&meter, "cpu  1 0 1 50 0 0 0 0 0 0\n", 0, &steal));
    assert_false(steal_meter_add(&meter, "cpu  2 0 1 60 0 0 0 0 0 0\n", 1000, &steal));
    assert_false(steal_meter_add(&meter, "cpu  10 0 1 90 0 0 0 40 0 0\n", 1000, &steal));
    assert_false(steal_meter_add(&meter, "cpu  10 0 1\n", 2000, &steal));
    assert_true(steal_meter_add(&meter, "cpu  11 2 4 99 7 4 5 43 0 0\n", 3000, &steal));
    assert_memory_equal(&steal, (&(struct record_steal){2000, 30000, 150000}), sizeof steal);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_tightest_quota_may_be_an_ancestors),
        scratch_test(version_1_is_read_where_it_has_the_controller),
        scratch_test(of_several_mounts_the_one_with_the_most_ancestors_is_used),
        scratch_test(a_cgroup_outside_our_namespace_is_read_through_the_targets_mount),
        scratch_test(a_mount_from_outside_our_namespace_is_searched_for_the_process),
        scratch_test(what_is_not_the_cgroups_own_file_is_not_read),
        scratch_test(malformed_limits_are_none),
        scratch_test(a_shared_ancestor_is_recorded_once_and_a_pause_is_left_out),
        scratch_test(limits_and_moves_are_recorded_when_they_come),
        scratch_test(a_cgroup_that_was_read_through_a_process_outlives_it),
        scratch_test(steal_is_recorded_only_where_there_is_any_and_not_over_a_pause),
    };
    return run_test_group(tests);
}
