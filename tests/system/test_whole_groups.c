/* --cgroup, on control groups of the test's own, in whichever versions this machine has. */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/record/reader/reader.h"
#include "sampler/target/cgroup/members.h"
#include "tests/support/users.h"

#define TOP "/sys/fs/cgroup"
#define JOIN_AND_RUN "echo $$ >\"$0\"/cgroup.procs && exec \"$@\""
#define INSIDE(folder) "sh", "-c", JOIN_AND_RUN, folder
#define SLEEPER "sh", "-c", "echo ready && exec cat"
#define record_group(group, ...)                                                                   \
    start(STOPFRAME, "record", EVERY_TICK, "-vv", "--cgroup", group, ##__VA_ARGS__)
#define dump_expecting(status, group) run_expecting(status, STOPFRAME, "dump", "--cgroup", group)
#define group_test(name) cmocka_unit_test_setup_teardown(name, enter, leave)

static char *own_name;      /* of the test's group at the top of each hierarchy */
static GPtrArray *own_tops; /* their folders */

static int enter(void **state)
{
    own_name = g_strdup_printf("stopframe-test-%d-%x", getpid(), g_random_int());
    own_tops = g_ptr_array_new_with_free_func(g_free);
    return scratch_enter(state);
}

static bool write_setting(const char *folder, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    return file >= 0 && (write(file, text, strlen(text)) > 0) + (close(file) == 0) == 2;
}

static bool remove_tree(const char *top)
{
    g_autoptr(GPtrArray) folders = cgroup_list_folders(top, &(int){0});
    for (unsigned index = folders->len; index-- > 0;)
        rmdir(folders->pdata[index]);
    return access(top, F_OK) != 0;
}

static int leave(void **state)
{
    for (unsigned index = 0; index < own_tops->len; index++)
        write_setting(own_tops->pdata[index], "freezer.state", "THAWED");
    int status = scratch_leave(state);
    for (unsigned index = 0; index < own_tops->len; index++)
        await(remove_tree(own_tops->pdata[index]));
    g_ptr_array_unref(own_tops);
    g_free(own_name);
    return status;
}

static bool is_hierarchy(const char *mount)
{
    return access(scratch_printf("%s/cgroup.procs", mount), F_OK) == 0;
}

static const char *make_top(const char *mount)
{
    const char *top = scratch_printf("%s/%s", mount, own_name);
    if (!is_hierarchy(mount))
        skip_because(scratch_printf("it needs control groups at %s", mount));
    if (mkdir(top, 0755) != 0)
        skip_because("cannot make a cgroup");
    g_ptr_array_add(own_tops, g_strdup(top));
    return top;
}

static const char *make_v2_top(void)
{
    return make_top(is_hierarchy(TOP) ? TOP : TOP "/unified");
}

static const char *make_any_top(void)
{
    return is_hierarchy(TOP) || is_hierarchy(TOP "/unified") ? make_v2_top()
                                                             : make_top(TOP "/freezer");
}

static const char *make_below(const char *top, const char *names)
{
    const char *folder = scratch_printf("%s/%s", top, names);
    assert_int_equal(g_mkdir_with_parents(folder, 0755), 0);
    return folder;
}

static void move_to(const char *folder, const struct child *child)
{
    assert_true(write_setting(folder, "cgroup.procs", child->pid_text));
}

/* A line for each of a recording's processes, as in "12 cat", and "12 ended". */
struct history {
    GString *text;
    GHashTable *pids;
};

static void note_process(void *context, const struct record *record)
{
    struct history *history = context;
    if (record->type == RECORD_PROCESS) {
        g_hash_table_insert(history->pids, (void *)record->process.process,
                            (void *)record->process.pid);
        g_string_append_printf(history->text, "%d %s\n", (int)record->process.pid,
                               record->process.name);
    } else if (record->type == RECORD_PROCESS_END) {
        void *pid = g_hash_table_lookup(history->pids, (void *)record->process_end.process);
        g_string_append_printf(history->text, "%d ended\n", GPOINTER_TO_INT(pid));
    }
}

static const char *history_of(const char *path)
{
    struct history history = {g_string_new("\n"), g_hash_table_new(NULL, NULL)};
    struct recording_extent extent;
    recording_read(path, (struct record_sink){note_process, &history}, &extent, NULL);
    g_hash_table_unref(history.pids);
    return scratch_keep(g_string_free(history.text, false));
}

static bool has_event(const struct child *child, const char *event)
{
    return strstr(history_of(RECORDING), scratch_printf("\n%d %s", child->pid, event)) != NULL;
}

/* The log is sooner than the file. */
static void await_log(const struct child *recorder, const char *pattern)
{
    await(g_regex_match_simple(pattern, scratch_read(recorder->errors_path, NULL), G_REGEX_RAW, 0));
}

static void await_sample(const struct child *recorder, const struct child *target,
                         const char *state)
{
    await_log(recorder, scratch_printf("thread %d: %s", target->pid, state));
}

static void await_cat(const struct child *recorder, const struct child *target)
{
    await_log(recorder, scratch_printf("process %d: (now )?runs cat", target->pid));
}

static void expect_to_dump(const char *group, const struct child *inside,
                           const struct child *outside)
{
    run(STOPFRAME, "dump", "--cgroup", group, "-o", RECORDING);
    if (!has_event(inside, "") || has_event(outside, ""))
        fail_test("%s gave:%s", group, history_of(RECORDING));
}

TEST(a_group_is_found_by_each_of_its_names)
{
    const char *top = make_any_top(), *unit = scratch_printf("%s@a\\x2db.service", own_name);
    const char *folder = make_below(top, unit), *path = scratch_printf("/%s/%s", own_name, unit);
    struct child *inside = start_target(INSIDE(make_below(folder, "a worker")), SLEEPER);
    struct child *outside = start_target(INSIDE(make_below(top, "other")), SLEEPER);
    const char *const *names = ARGUMENTS(
        folder, scratch_printf("%s/", folder), path, path + 1, scratch_printf(TOP "%s", path), unit,
        scratch_printf("%s@a-b", own_name), scratch_printf("%s/a worker/", unit));
    for (; *names; names++)
        expect_to_dump(*names, inside, outside);
    const char *line =
        run("grep", own_name, scratch_printf("/proc/%d/cgroup", inside->pid))->output;
    expect_to_dump(g_strchomp((char *)line), inside, outside);
    assert_contains(dump_expecting(0, unit)->output, " read");
    assert_contains(run(STOPFRAME, "top", "--cgroup", unit, "-c1", "-i100ms", "-m", "wall")->output,
                    inside->pid_text);
}

TEST(a_container_is_found_by_the_start_of_its_id)
{
    const char *top = make_any_top();
    const char *id = scratch_keep(g_compute_checksum_for_string(G_CHECKSUM_SHA256, own_name, -1));
    const char *scope = scratch_printf("libpod-%s.scope", id), *start = scratch_printf("%.12s", id);
    const char *monitor = make_below(top, scratch_printf("libpod-conmon-%s.scope", id));
    struct child *inside =
        start_target(INSIDE(make_below(make_below(top, scope), "container")), SLEEPER);
    expect_to_dump(start, inside, start_target(INSIDE(monitor), SLEEPER));
    make_below(top, scratch_printf("%s%052d", start, 0));
    const char *errors = dump_expecting(1, start)->errors;
    assert_contains(errors, "2 control groups match");
    assert_contains(errors, scratch_printf("\n  /%s/%s\n", own_name, scope));
    assert_contains(errors, scratch_printf("\n  /%s/%s0000", own_name, start));
}

TEST(one_group_in_several_hierarchies_counts_once)
{
    make_top(TOP "/pids");
    const char *top = make_top(TOP "/freezer");
    assert_contains(dump_expecting(1, own_name)->errors, "has no process to sample\n");
    struct child *recorder = record_group(own_name);
    await_log(recorder, "to tick at");
    struct child *inside = start_target(INSIDE(top), SLEEPER);
    await_cat(recorder, inside);
    end_recorder(recorder);
    expect_to_dump(own_name, inside, start_target(SLEEPER));
}

TEST(an_unknown_name_gets_the_similar_ones)
{
    make_below(make_any_top(), scratch_printf("%s-server.service", own_name));
    const char *errors =
        run_expecting(1, STOPFRAME, "record", "--cgroup", scratch_printf("%s-serve", own_name))
            ->errors;
    assert_contains(errors, "no control group matches ");
    assert_contains(errors, scratch_printf("\n  /%s/%s-server.service\n", own_name, own_name));
    assert_int_not_equal(access(RECORDING, F_OK), 0);
}

TEST(a_wrong_use_is_refused)
{
    const char *missing = scratch_printf("/%s", own_name);
    assert_contains(dump_expecting(1, missing)->errors, "control group");
    assert_contains(dump_expecting(1, scratch_keep(g_get_current_dir()))->errors, "control group");
    assert_contains(dump_expecting(2, "")->errors, "takes one name");
    assert_contains(child_expect(record_group(missing, "-p", "99999999"), 2)->errors, "not both");
    assert_contains(child_expect(record_group(missing, "--no-children"), 2)->errors, "cannot");
    assert_contains(child_expect(record_group(missing, "true"), 2)->errors, "cannot go with");
}

TEST(a_recording_lasts_across_a_restart)
{
    const char *top = make_any_top(), *unit = scratch_printf("%s.service", own_name);
    struct child *recorder = record_group(unit, "--wait");
    await_log(recorder, "waiting for a process");
    const char *folder = make_below(top, unit);
    struct child *first = start_target(INSIDE(folder), SLEEPER);
    await_cat(recorder, first);
    child_expect(first, 0);
    await(remove_tree(folder));
    await_log(recorder, scratch_printf("process %d: exited", first->pid));
    struct child *second =
        start_target(INSIDE(make_below(make_below(top, unit), "new")), TARGET("split"));
    await_stack("cpu", ";main;sixty");
    assert_lacks(end_recorder(recorder)->errors, "the target has exited");
    assert_false(has_event(second, "ended"));
}

TEST(a_process_counts_only_while_it_is_in_the_group)
{
    const char *top = make_any_top(), *group = make_below(top, "in");
    struct child *mover = start_target(TARGET("split"));
    struct child *recorder = record_group(group);
    await_ticks(30);
    int64_t joined_us = g_get_monotonic_time();
    move_to(group, mover);
    await_sample(recorder, mover, "running; held");
    move_to(make_below(top, "out"), mover);
    await_log(recorder, "has left the control group");
    assert_contains(end_recorder(recorder)->errors, "has no process to sample yet");
    assert_between(read_facts(RECORDING).totals.cpu_us, 1, g_get_monotonic_time() - joined_us);
    assert_true(has_event(mover, "ended"));
    assert_false(is_traced(mover->pid));
    child_expect(mover, 0);
}

/* As sshd's sessions do. */
TEST(a_child_outside_the_group_is_left_alone)
{
    const char *top = make_any_top(), *group = make_below(top, "in");
    const char *script = "sh -c 'echo $$ >\"$0\"/cgroup.procs; echo ready; read -r _; "
                         "exec \"$1\" 800' \"$0\" \"$1\"; echo reaped; exec cat";
    struct child *parent =
        start_target(INSIDE(group), "sh", "-c", script, make_below(top, "out"), TARGET("split"));
    struct child *recorder = record_group(group);
    await_sample(recorder, parent, "sleeping");
    child_send(parent, "\n");
    await_cat(recorder, parent);
    end_recorder(recorder);
    assert_lacks(history_of(RECORDING), "split");
    assert_between(read_facts(RECORDING).totals.cpu_us, 0, 400000);
}

TEST(the_time_of_short_children_is_counted_once)
{
    const char *top = make_any_top();
    const char *script = "echo ready; read -r _; for _ in 1 2 3 4 5; do \"$0\" 40; done; exec cat";
    struct child *parent = start_target(INSIDE(top), "sh", "-c", script, TARGET("split"));
    struct child *recorder = record_group(top);
    await_sample(recorder, parent, "sleeping");
    child_send(parent, "\n");
    await_cat(recorder, parent);
    end_recorder(recorder);
    assert_between(read_facts(RECORDING).totals.cpu_us, 180000, 350000);
}

TEST(a_threaded_group_gives_the_processes_of_its_threads)
{
    const char *top = make_v2_top(), *threads = make_below(top, "threads");
    assert_true(write_setting(threads, "cgroup.type", "threaded"));
    struct child *inside = start_target(INSIDE(top), TARGET("many_sleepers"), "2");
    struct child *outside = start_target(INSIDE(top), SLEEPER);
    const char *newest = "ls /proc/$0/task | grep -vx $0 | head -n 1";
    assert_true(write_setting(threads, "cgroup.threads",
                              run("sh", "-c", newest, inside->pid_text)->output));
    expect_to_dump(threads, inside, outside);
    expect_to_dump(top, inside, start_target(SLEEPER));
}

static void expect_to_record_frozen(const char *top, const char *file, const char *frozen,
                                    const char *thawed, const char *state_file, const char *state)
{
    struct child *busy = start_target(INSIDE(top), TARGET("split"));
    assert_true(write_setting(top, file, frozen));
    await(strstr(scratch_read(scratch_printf("%s/%s", top, state_file), NULL), state));
    assert_contains(dump_expecting(0, top)->output, "split");
    child_expect(record_group(top, "-d", "0.1", "-o", "frozen.rec"), 0);
    assert_contains(scratch_read(scratch_printf("%s/%s", top, state_file), NULL), state);
    struct child *recorder = record_group(top);
    await_sample(recorder, busy, "found");
    assert_true(write_setting(top, file, thawed));
    await_sample(recorder, busy, "running; held");
    end_recorder(recorder);
    child_expect(busy, 0);
}

TEST(a_frozen_group_stays_frozen_in_v2)
{
    expect_to_record_frozen(make_v2_top(), "cgroup.freeze", "1", "0", "cgroup.events", "frozen 1");
}

TEST(a_frozen_group_stays_frozen_in_v1)
{
    expect_to_record_frozen(make_top(TOP "/freezer"), "freezer.state", "FROZEN", "THAWED",
                            "freezer.state", "FROZEN");
}

/* The one other process is the recorder's child, since the shell that started it made an exec. */
TEST(stopframe_and_its_commands_are_never_sampled)
{
    const char *top = make_any_top();
    const char *script = "\"$1\" 100000 >/dev/null & echo $!; exec \"$0\" record --cgroup \"$2\" "
                         "--rotate 0.1 --on-rotate 'sh -c \"(sleep 0.3 &); sleep 0.1; echo $0\"'";
    struct child *recorder =
        start(INSIDE(top), "sh", "-c", script, STOPFRAME, TARGET("split"), top);
    int other = (int)number_after(child_await_output(recorder, "-000004.rec"), "");
    end_recorder(recorder);
    g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));)
        if (g_str_has_suffix(name, ".rec"))
            assert_matches(history_of(name), scratch_printf("\\A\n(%d \\w+\n)+\\z", other));
}

TEST(processes_that_may_not_be_traced_are_reported_and_the_rest_go_on)
{
    require_users();
    require_classic_ptrace();
    const char *top = make_any_top();
    struct child *foreign = start_target(INSIDE(top), AS(BOB), SLEEPER);
    const char *cause = scratch_printf("it belongs to user %d", BOB);
    const char *errors =
        run_expecting(1, AS(ALICE), "./stopframe", "record", "--cgroup", top)->errors;
    assert_contains(errors, "cannot attach to any process of control group");
    assert_contains(errors, cause);
    start_target(INSIDE(top), FROM_SHELL_OF(ALICE), install_copy(TARGET("split")));
    struct child *recorder = start(AS(ALICE), "./stopframe", "record", EVERY_TICK, "--cgroup", top);
    await_stack("cpu", ";main;sixty");
    assert_contains(end_recorder(recorder)->errors,
                    scratch_printf("process %d could not be read: %s", foreign->pid, cause));
}

TEST(later_processes_of_other_users_are_sampled_after_privileges_are_dropped)
{
    require_users();
    const char *top = make_any_top();
    struct child *recorder = start(AS(ALICE), WITH_AMBIENT("+sys_ptrace,+dac_read_search"),
                                   "./stopframe", "record", EVERY_TICK, "--cgroup", top);
    await_ticks(1);
    start_target(INSIDE(top), AS(BOB), install_copy(TARGET("split")));
    await_stack("cpu", ";main;sixty");
    assert_lacks(end_recorder(recorder)->errors, "missing");
}

TEST(processes_of_another_pid_namespace_are_reported)
{
    require_namespaces();
    const char *top = make_v2_top();
    start_target(INSIDE(top), SLEEPER);
#define IN_NAMESPACE "unshare", "--mount-proc", "--pid", "--fork", "--kill-child"
    assert_contains(run_expecting(1, IN_NAMESPACE, STOPFRAME, "record", "--cgroup", top)->errors,
                    "cannot see any process of control group");
    struct child *dump = run(IN_NAMESPACE, INSIDE(top), "sh", "-c",
                             "\"$0\" dump --cgroup \"$1\"; exit", STOPFRAME, top);
    assert_contains(dump->errors, "1 of the control group's processes could not be seen");
    assert_contains(dump->output, "wait");
}

TEST(one_of_many_sleeping_processes_is_seen_to_wake)
{
    const char *top = make_any_top();
    start_target(INSIDE(top), "sh", "-c",
                 "for _ in $(seq 130); do sleep 1000 & done; echo ready; wait");
    struct child *sleeper = start_target(INSIDE(top), TARGET("many_sleepers"), "1");
    struct child *recorder = record_group(top);
    await_ticks(20);
    child_send(sleeper, "w");
    await_stack("wait", ";sleep_at_last");
    end_recorder(recorder);
    assert_between(folded_weight(folded_report(RECORDING, "cpu"), ";work_when_called"), 200000,
                   400000);
}

TEST(many_like_processes_are_listed_as_one)
{
    const char *top = make_any_top();
    start_target(INSIDE(top), "sh", "-c",
                 "for _ in 1 2 3 4 5 6 7 8 9; do sleep 1000 & done; echo ready; wait");
    await(g_regex_match_simple("^9 processes sleeping.*\nthreads +sleep \\([-0-9, ]+\\) of sleep "
                               "\\(9 processes\\)$",
                               dump_expecting(0, top)->output, G_REGEX_MULTILINE, 0));
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        group_test(a_group_is_found_by_each_of_its_names),
        group_test(a_container_is_found_by_the_start_of_its_id),
        group_test(one_group_in_several_hierarchies_counts_once),
        group_test(an_unknown_name_gets_the_similar_ones),
        group_test(a_wrong_use_is_refused),
        group_test(a_recording_lasts_across_a_restart),
        group_test(a_process_counts_only_while_it_is_in_the_group),
        group_test(a_child_outside_the_group_is_left_alone),
        group_test(the_time_of_short_children_is_counted_once),
        group_test(a_threaded_group_gives_the_processes_of_its_threads),
        group_test(a_frozen_group_stays_frozen_in_v2),
        group_test(a_frozen_group_stays_frozen_in_v1),
        group_test(stopframe_and_its_commands_are_never_sampled),
        group_test(processes_that_may_not_be_traced_are_reported_and_the_rest_go_on),
        group_test(later_processes_of_other_users_are_sampled_after_privileges_are_dropped),
        group_test(processes_of_another_pid_namespace_are_reported),
        group_test(one_of_many_sleeping_processes_is_seen_to_wake),
        group_test(many_like_processes_are_listed_as_one),
    };
    return run_test_group(tests);
}
