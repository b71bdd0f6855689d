/* stopframe dump on real programs. */
#include <signal.h>
#include <sys/stat.h>
#include <yajl/yajl_tree.h>

#include "tests/support/users.h"

#define dump(target, ...) run(STOPFRAME, "dump", "-p", (target)->pid_text, ##__VA_ARGS__)

#define STEP(thread, object, holder, function)                                                     \
    "thread +" thread " \\(\\d+\\) waits for " object ", held by " holder                          \
    " \\(\\d+\\), in " function " at lock_waits.c:\\d+\n"

enum {
    SLEEPERS = 9
};

static struct child *start_asleep(unsigned sleepers, const char *const *arguments)
{
    struct child *target = start_ready(arguments);
    await(threads_in_state(target->pid, "S") == sleepers);
    return target;
}

static struct child *start_scenario(const char *scenario, unsigned sleepers)
{
    return start_asleep(sleepers, ARGUMENTS(TARGET("lock_waits"), scenario));
}

TEST(the_holder_comes_first_and_its_waiters_are_merged)
{
    struct child *target = start_scenario("hog", 3);
    struct child *child = dump(target);
    const char *text = child->output;
    assert_string_equal(child->errors, "");
    assert_matches(text,
                   scratch_printf("\\AStacks: 4 threads of lock_waits \\(process %d\\), at .*\n\n"
                                  "1 thread running\n"
                                  "thread +hog \\(\\d+\\)\n"
                                  "holds +apples, for which 2 threads wait\n",
                                  target->pid));
    assert_matches(text, "rebuild_index +lock_waits.c:\\d+ +lock_waits\n(.+\n)+\n"
                         "2 threads waiting for a lock, in futex\n"
                         "threads +teller \\(\\d+, \\d+\\)\n"
                         "waits for +apples, held by hog \\(\\d+\\)\n");
    assert_matches(text, "1 thread waiting on a pipe, in read\n(.+\n)+"
                         ".* await_end_of_input \\(inlined\\) +target.h:\\d+ .*\n"
                         ".* main +lock_waits.c:\\d+ ");
    assert_lacks(text, "deadlock");
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
}

TEST(deadlocks_are_named_with_threads_locks_and_places)
{
    static const struct {
        const char *scenario;
        unsigned threads;
        const char *finding;
    } cases[] = {
        {"pair", 4,
         "2 threads wait for each other, with 1 more thread behind.\n" STEP(
             "ann", "pears", "bob", "take_mutex") STEP("bob", "apples", "ann", "take_mutex")},
        {"three", 4,
         "3 threads wait for each other.\n" STEP("ann", "pears", "bob", "take_mutex")
             STEP("bob", "plums", "cat", "take_mutex") STEP("cat", "apples", "ann", "take_mutex")},
        {"self", 2,
         "1 thread waits for itself.\n.*ann .* apples, which it holds itself, in take_m"},
        {"reader", 3, "2 threads .*\n.*\n" STEP("bob", "catalog", "ann", "take_to_read")},
        {"writer", 3, "2 threads .*\n.*\n" STEP("bob", "catalog", "ann", "take_to_write")},
        {"join", 3,
         "2 threads .*\n.*ann .* waits for the end of bob \\(\\d+\\), in join .*\n" STEP(
             "bob", "apples", "ann", "take_mutex")},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        struct child *target = start_scenario(cases[index].scenario, cases[index].threads);
        assert_matches(dump(target)->output,
                       scratch_printf("\\A.*\n\nFound a deadlock: %s", cases[index].finding));
        child_expect(target, 0);
    }
}

TEST(a_cycle_with_a_time_limit_is_no_deadlock)
{
    const char *text = dump(start_scenario("timed", 3))->output;
    assert_matches(text, "pears, held by bob(.|\n)*apples, held by ann");
    assert_lacks(text, "deadlock");
    /* No frame of this one tells it from a plain join. */
    text = dump(start_scenario("timed_join", 3))->output;
    assert_matches(text, "the end of bob(.|\n)*apples, held by ann");
    assert_lacks(text, "deadlock");
}

TEST(programs_that_pass_locks_around_are_never_called_deadlocked)
{
    static const char *const scenarios[] = {"passing", "inheriting", "backing_off"};
    for (size_t index = 0; index < G_N_ELEMENTS(scenarios); index++) {
        struct child *target = start_target(TARGET("lock_waits"), scenarios[index]);
        for (int round = 0; round < 6; round++) {
            const char *text = dump(target)->output;
            assert_matches(text, " (pass_locks|back_off|run_role) ");
            assert_lacks(text, "deadlock");
        }
        child_expect(target, 0);
    }
}

static void assert_sleepers_are_whole(const char *text)
{
    assert_lacks(text, "The stack is");
    assert_matches(text, " in_own_alloca .*\n.*\n.* ((__)?clone3?|thread_start|libc.so.6\\+\\w+) ");
    assert_matches(text, " sleeping_handler .*\n(.+\n)+.* in_alternate_stack ");
    assert_matches(text, " wait_with_alloca .*\n.* under_alloca ");
}

TEST(stacks_that_need_registers_are_whole)
{
    static const char *const programs[] = {TARGET("sleepers-framed") AND_32_BIT("sleepers")};
    for (size_t index = 0; index < G_N_ELEMENTS(programs); index++) {
        struct child *target = start_asleep(SLEEPERS, ARGUMENTS(programs[index]));
        assert_sleepers_are_whole(dump(target)->output);
        child_expect(target, 0);
    }
}

TEST(a_stack_that_needs_larger_copies_is_whole)
{
    assert_matches(dump(start_scenario("fiber", 2))->output,
                   "\\[the last frame 699 more times\\]\n *\\d+ +fiber_main ");
}

TEST(a_stopped_process_gives_whole_stacks_and_stays_stopped)
{
    struct child *target = start_asleep(SLEEPERS, ARGUMENTS(TARGET("sleepers-framed")));
    kill(target->pid, SIGSTOP);
    await(threads_in_state(target->pid, "T") == SLEEPERS);
    const char *text = dump(target)->output;
    assert_sleepers_are_whole(text);
    assert_matches(text, "^1 thread stopped");
    await(threads_in_state(target->pid, "T") == SLEEPERS);
}

TEST(a_target_that_checks_its_calls_notices_nothing)
{
    static const char *const programs[][6] = {
        {TARGET("waits"), "short", "epoll_wait", "rt_sigtimedwait", "nanosleep"},
        {TARGET("transfers"), "write-pipe"},
        {TARGET("transfers"), "getrandom"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(programs); index++) {
        struct child *target = start_ready(programs[index]);
        for (int round = 0; round < 3; round++)
            dump(target, "-o", "/dev/null");
        child_expect(target, 0);
    }
}

TEST(a_running_thread_that_is_spared_is_listed_without_a_stack)
{
    struct child *target = start_target(TARGET("lock_waits"), "busy_main");
    assert_matches(
        dump(target, "--spare-main-thread")->output,
        scratch_printf("1 thread running\n.* \\(%d\\)\nThe stack is missing", target->pid));
}

TEST(a_saved_dump_prints_the_same_later)
{
    struct child *target = start_scenario("pair", 4);
    const char *text = dump(target, "-o", "a b.rec", "--format", "text")->output;
    struct child *saver = dump(target, "-o", "second.rec");
    assert_string_equal(saver->output, "");
    assert_contains(saver->errors, "wrote the stacks of 4 threads to second.rec\n"
                                   "  next: stopframe report --view stacks second.rec");
    child_expect(target, 0);
    assert_contains(text, "Found a deadlock");
    assert_string_equal(run(STOPFRAME, "report", "--view", "stacks", "a b.rec")->output, text);
    struct stat status;
    assert_int_equal(stat("a b.rec", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

TEST(several_processes_and_several_files_merge)
{
    struct child *first = start_scenario("self", 2), *second = start_scenario("self", 2);
    dump(first, "-qo", "1.rec");
    dump(second, "-qo", "2.rec");
    const char *texts[] = {dump(first, "-p", second->pid_text)->output,
                           run(STOPFRAME, "report", "-v", "stacks", "1.rec", "2.rec")->output};
    for (size_t index = 0; index < G_N_ELEMENTS(texts); index++) {
        assert_contains(texts[index], "4 threads of 2 processes");
        assert_matches(texts[index], "(Found a deadlock: .*\n.*\n\n){2}");
        assert_matches(texts[index], scratch_printf("2 threads waiting for a lock, in futex\n"
                                                    ".*ann .* \\(process %d\\)\n(.+\n)+"
                                                    ".*ann .* \\(process %d\\)\n",
                                                    first->pid, second->pid));
    }
}

TEST(an_ordinary_recording_shows_the_deadlock_at_its_end)
{
    struct child *target = start_scenario("three", 4);
    struct child *recorder = attach(target, EVERY_TICK);
    await_ticks(10);
    end_recorder(recorder);
    assert_contains(run(STOPFRAME, "report", "-v", "stacks")->output, "Found a deadlock: 3 thr");
}

static yajl_val field(yajl_val object, const char *key)
{
    yajl_val value = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
    if (!value)
        fail_test("there is no field %s\n", key);
    return value;
}

TEST(json_links_threads_to_their_frames_and_holders)
{
    struct child *target = start_scenario("pair", 4);
    yajl_val root = yajl_tree_parse(dump(target, "--format", "json")->output, NULL, 0);
    assert_non_null(root);
    yajl_val tables = field(root, "tables"), frames = field(tables, "frames");
    assert_int_equal(field(tables, "threads")->u.array.len, 4);
    assert_int_equal(field(tables, "deadlocks")->u.array.len, 2);
    yajl_val *cycle = field(tables, "deadlocks")->u.array.values;
    assert_int_equal(field(cycle[0], "holder_tid")->u.number.i, field(cycle[1], "tid")->u.number.i);
    yajl_val thread = field(tables, "threads")->u.array.values[0];
    assert_int_equal(field(thread, "pid")->u.number.i, target->pid);
    assert_string_equal(field(thread, "cause")->u.string, "lock");
    assert_string_equal(field(thread, "stack_end")->u.string, "whole");
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t index = 0; index < frames->u.array.len; index++) {
        yajl_val frame = frames->u.array.values[index];
        if (field(frame, "stack")->u.number.i == field(thread, "stack")->u.number.i)
            g_string_append_printf(names, "%s;", field(frame, "function")->u.string);
    }
    yajl_tree_free(root);
    assert_matches(names->str, "mutex_lock;take_mutex;run_role;");
}

TEST(refusals_are_those_of_record)
{
    require_users();
    struct child *target = start_target(TARGET("sleepers"));
    const char *pids[] = {target->pid_text, "99999999"};
    for (size_t index = 0; index < G_N_ELEMENTS(pids); index++) {
        const char *reason =
            run_expecting(1, AS(ALICE), "./stopframe", "record", "-p", pids[index])->errors;
        struct child *child =
            run_expecting(1, AS(ALICE), "./stopframe", "dump", "-p", pids[index], "-o", RECORDING);
        assert_contains(child->errors, "cannot attach to process");
        assert_int_equal(strncmp(child->errors, reason, strcspn(reason, "\n")), 0);
        assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
    }
}

TEST(file_capabilities_reach_another_users_process)
{
    require_users();
    require_privileged_files();
    run("setcap", "cap_sys_ptrace,cap_dac_read_search+p", "./stopframe");
    struct child *target =
        start_asleep(2, ARGUMENTS(AS(BOB), install_copy(TARGET("lock_waits")), "self"));
    assert_contains(
        run(WITHOUT_LEAK_CHECK, FROM_SHELL_OF(ALICE), "./stopframe", "dump", "-p", target->pid_text)
            ->output,
        "Found a deadlock");
}

/* There the program lies in a folder that is empty for us. */
TEST(a_process_in_a_container_gets_its_lines_and_holders)
{
    require_users();
    require_namespaces();
    struct child *shell = start_target(
        "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
        "mkdir inside && mount -t tmpfs none inside && cp $0 inside && exec inside/lock_waits pair",
        TARGET("lock_waits"));
    pid_t pid = first_child(shell->pid);
    await(threads_in_state(pid, "S") == 4);
    assert_matches(run(STOPFRAME, "dump", "-p", scratch_printf("%d", pid))->output,
                   "Found a deadlock: .*\n" STEP("ann", "pears", "bob", "take_mutex"));
}

TEST(misuse_is_named_and_exits_2)
{
    static const struct {
        const char *arguments[4];
        const char *complaint;
    } cases[] = {
        {{NULL}, "-p PID, -n NAME, --cgroup GROUP or --core FILE"},
        {{"99999999"}, "did you mean -p 99999999?"},
        {{"-p99999999", "-f", "svg"}, "choose from text, json, csv"},
        {{"-p99999999", "-o", "stacks.json"}, "-o saves a recording"},
        {{"-p99999999", "-o-", "-fjson"}, "not both"},
        {{"-p99999999", "--table", "frames"}, "goes with --format csv"},
        {{"-p99999999", "--depth", "-1"}, "whole number"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        const char *const *given = cases[index].arguments;
        assert_contains(run_expecting(2, STOPFRAME, "dump", given[0], given[1], given[2])->errors,
                        cases[index].complaint);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_holder_comes_first_and_its_waiters_are_merged),
        scratch_test(deadlocks_are_named_with_threads_locks_and_places),
        scratch_test(a_cycle_with_a_time_limit_is_no_deadlock),
        scratch_test(programs_that_pass_locks_around_are_never_called_deadlocked),
        scratch_test(stacks_that_need_registers_are_whole),
        scratch_test(a_stack_that_needs_larger_copies_is_whole),
        scratch_test(a_stopped_process_gives_whole_stacks_and_stays_stopped),
        scratch_test(a_target_that_checks_its_calls_notices_nothing),
        scratch_test(a_running_thread_that_is_spared_is_listed_without_a_stack),
        scratch_test(a_saved_dump_prints_the_same_later),
        scratch_test(several_processes_and_several_files_merge),
        scratch_test(an_ordinary_recording_shows_the_deadlock_at_its_end),
        scratch_test(json_links_threads_to_their_frames_and_holders),
        scratch_test(refusals_are_those_of_record),
        scratch_test(file_capabilities_reach_another_users_process),
        scratch_test(a_process_in_a_container_gets_its_lines_and_holders),
        scratch_test(misuse_is_named_and_exits_2),
    };
    return run_test_group(tests);
}
