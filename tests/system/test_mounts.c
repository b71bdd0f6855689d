/* A target's file systems: none is kept busy, and none that hangs keeps a command from ending. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/stress.h"

#define PLACE "place"
#define PLUGIN "./" PLACE "/alpha.so"
#define PROGRAM (PLACE "/host")
#define NAMED "main;use_alpha;plugin_work;alpha$"
#define UNNAMED "use_alpha;.*0x|^\\[truncated\\];[^;]*0x\\w+$"
#define WAITED_FOR(file) "waiting for /\\S*/" PLACE "/" file
#define mount_test(name) cmocka_unit_test_setup_teardown(name, scratch_enter, unmount_and_leave)

static bool may_mount;

static int unmount_and_leave(void **state)
{
    g_unsetenv("LSAN_OPTIONS");
    umount2(PLACE, MNT_FORCE | MNT_DETACH);
    return scratch_leave(state);
}

/* Runs the compiler only the first time, and keeps the file in memory for the later tests. */
static void build(GBytes **built, const char *name, const char *arguments)
{
    size_t length;
    if (*built) {
        const char *bytes = g_bytes_get_data(*built, &length);
        write_bytes_to(name, bytes, length);
        assert_int_equal(chmod(name, 0755), 0);
        return;
    }
    shell(scratch_printf("S=$SOURCES/../stacks; gcc -D_GNU_SOURCE -O2 -g "
                         "-fno-optimize-sibling-calls %s -o %s",
                         arguments, name));
    const char *bytes = scratch_read(name, &length);
    *built = g_bytes_new(bytes, length);
}

/* The plugin is too large for the recorder to copy. */
static void build_programs(bool has_build_id)
{
    static GBytes *host, *plugins[2];
    if (!may_mount)
        skip_because("mounting takes CAP_SYS_ADMIN");
    assert_int_equal(mkdir(PLACE, 0755), 0);
    build(&host, "host", "-iquote $S/../.. $S/host.c");
    build(&plugins[has_build_id], "alpha.so",
          scratch_printf("-shared -fPIC -DNAME=alpha -DLARGE %s $S/plugin.c",
                         has_build_id ? "" : "-Wl,--build-id=none"));
}

static void send_command(struct child *host, const char *command)
{
    static unsigned commands;
    dprintf(host->input, "<%u> %s\n", ++commands, command);
    child_await_output(host, scratch_printf("<%u>", commands));
}

static void bind_place(void)
{
    assert_int_equal(mount(".", PLACE, NULL, MS_BIND, NULL), 0);
}

static bool maps_plugin(const struct child *child)
{
    return strstr(scratch_read(scratch_printf("/proc/%d/maps", child->pid), NULL), "alpha.so");
}

static void use_plugin(struct child *host, const struct child *profiler)
{
    send_command(host, "load " PLUGIN);
    send_command(host, "alpha");
    await(maps_plugin(profiler));
}

static void expect_all_named(void)
{
    const char *folded = folded_report(RECORDING, "wall");
    if (folded_weight(folded, NAMED) == 0 || folded_weight(folded, UNNAMED) > 0)
        fail_test("names are missing in:\n%s", folded);
}

/* Without a build ID, a sample that is still on its way at the dlclose has no name. */
static void await_samples_so_far(void)
{
    for (unsigned flushes = 0; flushes < 2; flushes++)
        await_ticks(read_facts(RECORDING).totals.ticks + 1);
}

static void unload_and_unmount_twice(bool has_build_id)
{
    build_programs(has_build_id);
    struct child *host = start_target("./host");
    struct child *recorder = attach(host, EVERY_TICK);
    for (unsigned round = 0; round < 2; round++) {
        bind_place();
        use_plugin(host, recorder);
        await_samples_so_far();
        send_command(host, "unload");
        await(umount(PLACE) == 0);
    }
    end_recorder(recorder);
    expect_all_named();
}

TEST(an_unloaded_library_is_let_go_and_named_again_when_it_returns)
{
    unload_and_unmount_twice(true);
}

TEST(an_unloaded_library_without_a_build_id_is_let_go_too)
{
    unload_and_unmount_twice(false);
}

TEST(a_file_system_that_is_mounted_during_the_run_is_never_held)
{
    build_programs(true);
    struct child *host = start_target("./host");
    struct child *recorder = attach(host, EVERY_TICK);
    await_ticks(1);
    assert_int_equal(mount("test", PLACE, "tmpfs", 0, NULL), 0);
    shell("cp alpha.so " PLACE);
    send_command(host, "load " PLUGIN);
    send_command(host, "alpha");
    await_stack("wall", NAMED);
    kill(recorder->pid, SIGSTOP);
    send_command(host, "unload");
    assert_int_equal(umount(PLACE), 0);
    kill(recorder->pid, SIGCONT);
    end_recorder(recorder);
}

static struct child *start_host_in_shell(void)
{
    build_programs(true);
    bind_place();
    return start_target("sh", "-c", "./host; sleep 1000");
}

static void end_host(const struct child *shell_of_host)
{
    kill(first_child(shell_of_host->pid), SIGKILL);
}

TEST(record_holds_nothing_of_a_process_that_is_gone)
{
    struct child *host = start_host_in_shell();
    struct child *recorder = attach(host, EVERY_TICK);
    use_plugin(host, recorder);
    end_host(host);
    await(umount(PLACE) == 0);
    end_recorder(recorder);
    expect_all_named();
}

TEST(a_paused_record_holds_nothing_of_a_process_that_is_gone)
{
    struct child *host = start_host_in_shell();
    struct child *recorder = attach(host, EVERY_TICK);
    use_plugin(host, recorder);
    kill(recorder->pid, SIGUSR1);
    await(strstr(scratch_read(recorder->errors_path, NULL), "paused"));
    end_host(host);
    await(umount(PLACE) == 0);
    end_recorder(recorder);
    expect_all_named();
}

TEST(top_holds_nothing_of_a_process_that_is_gone)
{
    struct child *host = start_host_in_shell();
    struct child *top = start(STOPFRAME, "top", "-p", host->pid_text);
    use_plugin(host, top);
    end_host(host);
    await(umount(PLACE) == 0);
    end_recorder(top);
}

TEST(a_file_that_another_process_maps_through_its_own_mount_is_held_through_that)
{
    build_programs(true);
    bind_place();
    struct child *first = start_target("./host"), *second = start_target("unshare", "-m", "./host");
    struct child *recorder = attach(first, "-p", second->pid_text, EVERY_TICK);
    use_plugin(first, recorder);
    use_plugin(second, recorder);
    child_expect(first, 0);
    await(umount(PLACE) == 0);
    send_command(second, "alpha");
    end_recorder(recorder);
    expect_all_named();
}

/* Not even SIGKILL ends the wait of a thread whose requests the server ignores. */
static struct child *start_server(const char *ignored_thread)
{
    build_programs(true);
    if (access("/dev/fuse", R_OK | W_OK) != 0)
        skip_because("there is no /dev/fuse");
    /* The check at exit would wait for the thread that was given up. */
    g_setenv("LSAN_OPTIONS", "detect_leaks=0", true);
    return start_target(TARGET("fuse_server"), PLACE, ignored_thread);
}

struct hang {
    struct child *server, *host, *profiler;
};

/* The profiler has samples from before it came to hang. */
static struct hang hang_on_plugin(const char *command)
{
    struct hang hang = {.server = start_server("sf-unwinder"), .host = start_target("./host")};
    hang.profiler = start(STOPFRAME, command, "-p", hang.host->pid_text, "-o", RECORDING);
    await_stack("wall", "main");
    send_command(hang.host, "load " PLUGIN);
    send_command(hang.host, "alpha");
    child_await_output(hang.server, "ignored");
    return hang;
}

static void expect_ending(struct child *profiler, enum end_reason reason)
{
    assert_matches(child_expect(profiler, 0)->errors, WAITED_FOR("alpha.so"));
    struct recording_facts facts = read_facts(RECORDING);
    assert_false(facts.cut_off);
    assert_int_equal(facts.end_reason, reason);
    assert_true(facts.totals.samples > 0);
}

static void interrupt_hanging(const char *command, int signal)
{
    struct hang hang = hang_on_plugin(command);
    kill(hang.profiler->pid, signal);
    expect_ending(hang.profiler, END_REQUESTED);
    assert_true(folded_weight(folded_report(RECORDING, "wall"), "main") > 0);
    assert_false(is_traced(hang.host->pid));
    child_expect(hang.host, 0);
}

TEST(record_ends_on_a_signal_while_a_library_hangs)
{
    interrupt_hanging("record", SIGINT);
}

TEST(top_ends_on_a_signal_while_a_library_hangs)
{
    interrupt_hanging("top", SIGTERM);
}

TEST(record_ends_with_its_target_while_a_library_hangs)
{
    struct hang hang = hang_on_plugin("record");
    child_expect(hang.host, 0);
    expect_ending(hang.profiler, END_TARGET_EXITED);
}

TEST(a_file_that_answers_late_is_used)
{
    struct hang hang = hang_on_plugin("record");
    await(strstr(scratch_read(hang.profiler->errors_path, NULL), "alpha.so, which does not"));
    child_send(hang.server, "\n");
    await_stack("wall", NAMED);
    assert_lacks(end_recorder(hang.profiler)->errors, "stacks are missing");
}

static struct child *start_host_with_plugin(void)
{
    struct child *host = start_target("./host");
    send_command(host, "load " PLUGIN);
    return host;
}

TEST(record_ends_at_the_duration_and_leaves_no_pipeline_open)
{
    start_server("sf-unwinder");
    struct child *host = start_host_with_plugin();
    expect_ending(start("sh", "-c", "\"$0\" record -d 0.3 -p $1 -o - | cat >$2", STOPFRAME,
                        host->pid_text, RECORDING),
                  END_DURATION);
    child_expect(host, 0);
}

TEST(a_launched_command_is_ended_at_the_duration_though_the_server_is_stopped)
{
    struct child *server = start_server("nobody");
    struct child *recorder =
        start_target(STOPFRAME, "record", "-d", "0.3", "--start-paused", "--", "./host");
    await(strstr(scratch_read(recorder->errors_path, NULL), "paused"));
    send_command(recorder, "load " PLUGIN);
    kill(server->pid, SIGSTOP);
    await(threads_in_state(server->pid, "T") > 0);
    child_send(recorder, "0 stay\n");
    kill(recorder->pid, SIGUSR2);
    await(!is_alive(recorder->pid));
    expect_ending(recorder, END_DURATION);
    assert_contains(recorder->errors, "ended ./host with SIGTERM");
}

TEST(dump_ends_and_shows_the_threads)
{
    start_server("sf-unwinder");
    struct child *dump = run(STOPFRAME, "dump", "-p", start_host_with_plugin()->pid_text);
    assert_matches(dump->errors, WAITED_FOR("alpha.so"));
    assert_contains(dump->output, "host");
}

TEST(dump_saves_what_it_has_at_a_signal)
{
    struct child *server = start_server("sf-unwinder");
    struct child *dump =
        start(STOPFRAME, "dump", "-p", start_host_with_plugin()->pid_text, "-o", RECORDING);
    child_await_output(server, "ignored");
    kill(dump->pid, SIGINT);
    assert_matches(child_expect(dump, 128 + SIGINT)->errors, WAITED_FOR("alpha.so"));
    assert_false(read_facts(RECORDING).cut_off);
    assert_true(read_facts(RECORDING).totals.samples > 0);
}

TEST(dump_uses_the_recorded_names_if_a_file_hangs_afterwards)
{
    start_server("stopframe");
    struct child *dump = run(STOPFRAME, "dump", "-p", start_host_with_plugin()->pid_text);
    assert_matches(dump->errors, WAITED_FOR("alpha.so"));
    assert_contains(dump->output, "main");
}

TEST(so_do_the_closing_lines_of_record)
{
    struct child *server = start_server("stopframe"), *host = start_host_with_plugin();
    struct child *recorder = attach(host, EVERY_TICK);
    await_ticks(1);
    /* A target that is nearly idle would get no list of the hottest. */
    for (unsigned round = 0; round < 3; round++)
        send_command(host, "alpha");
    const char *closing = end_recorder(recorder)->errors;
    child_await_output(server, "ignored");
    assert_matches(closing, "hottest: .*%  alpha$");
    assert_contains(closing, "without inlined calls");
}

TEST(a_perf_map_that_hangs_is_named)
{
    start_server("sf-unwinder");
    struct child *host = start_target("unshare", "-m", "./host");
    send_command(host, "generate alpha");
    unlink(scratch_printf("/tmp/perf-%d.map", host->pid));
    run("nsenter", "-m", "-t", host->pid_text, "mount", "--bind",
        scratch_keep(g_canonicalize_filename(PLACE, NULL)), "/tmp");
    struct child *recorder = attach(host, EVERY_TICK);
    send_command(host, "alpha");
    assert_contains(end_recorder(recorder)->errors,
                    scratch_printf("waiting for /tmp/perf-%d.map", host->pid));
}

TEST(a_program_that_hangs_is_named_before_anything_is_replaced)
{
    struct child *server = start_server("stopframe");
    struct child *host = start_target(PROGRAM);
    g_file_set_contents(RECORDING, "precious", -1, NULL);
    struct child *recorder = start(STOPFRAME, "record", "--", PROGRAM);
    child_await_output(server, "ignored");
    kill(recorder->pid, SIGINT);
    assert_contains(child_expect(recorder, 125)->errors, "waiting for " PLACE "/host");
    assert_matches(child_expect(attach(host, "-d", "0.1"), 1)->errors, WAITED_FOR("host"));
    assert_string_equal(scratch_read(RECORDING, NULL), "precious");
}

TEST(a_tracer_that_hangs_is_killed)
{
    struct child *server = start_server("sf-tracer");
    struct child *target = start_target("sh", "-c", "echo ready; read line; exec " PLACE "/host");
    struct child *recorder = attach(target);
    await_stack("wall", "read");
    child_send(target, "\n");
    child_await_output(server, "ignored");
    kill(recorder->pid, SIGINT);
    assert_matches(child_expect(recorder, 1)->errors, "killed the tracer .*" WAITED_FOR("host"));
    assert_false(read_facts(RECORDING).cut_off);
    assert_true(folded_weight(folded_report(RECORDING, "wall"), "read") > 0);
    assert_false(is_traced(target->pid));
    child_expect(target, 0);
}

/* The build ID is on the first page, which the program itself no longer needs. */
TEST(a_stopper_never_asks_the_server_for_a_page)
{
    struct child *server = start_server("stopper"), *host = start_host_with_plugin();
    struct child *recorder = attach(host, EVERY_TICK);
    for (unsigned round = 0; round < 3; round++) {
        send_command(host, "alpha");
        send_command(host, "evict " PLUGIN);
    }
    end_recorder(recorder);
    assert_lacks(scratch_read(server->output_path, NULL), "ignored");
    assert_true(folded_weight(folded_report(RECORDING, "cpu"), NAMED) > 0);
}

TEST(the_tracer_never_asks_the_server_about_a_descriptor)
{
    struct child *server = start_server("sf-tracer");
    struct child *target =
        start_target("sh", "-c", "exec \"$0\" reread 3<$1", TARGET("edge_cases"), (PLUGIN));
    struct child *recorder = attach_stressing(target, "-vv");
    await_in_log(target, "in pread64", 100);
    end_recorder(recorder);
    assert_lacks(scratch_read(server->output_path, NULL), "ignored");
    child_expect(target, 0);
}

TEST(a_tracer_that_was_stopped_gets_to_finish)
{
    struct child *target = start_target(TARGET("split"));
    struct child *recorder = attach(target);
    await_stops(1);
    kill(first_child(recorder->pid), SIGSTOP);
    end_recorder(recorder);
    assert_int_equal(read_facts(RECORDING).end_reason, END_REQUESTED);
    child_expect(target, 0);
}

int main(void)
{
    may_mount = unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
    const struct CMUnitTest tests[] = {
        mount_test(an_unloaded_library_is_let_go_and_named_again_when_it_returns),
        mount_test(an_unloaded_library_without_a_build_id_is_let_go_too),
        mount_test(a_file_system_that_is_mounted_during_the_run_is_never_held),
        mount_test(record_holds_nothing_of_a_process_that_is_gone),
        mount_test(a_paused_record_holds_nothing_of_a_process_that_is_gone),
        mount_test(top_holds_nothing_of_a_process_that_is_gone),
        mount_test(a_file_that_another_process_maps_through_its_own_mount_is_held_through_that),
        mount_test(record_ends_on_a_signal_while_a_library_hangs),
        mount_test(top_ends_on_a_signal_while_a_library_hangs),
        mount_test(record_ends_with_its_target_while_a_library_hangs),
        mount_test(a_file_that_answers_late_is_used),
        mount_test(record_ends_at_the_duration_and_leaves_no_pipeline_open),
        mount_test(a_launched_command_is_ended_at_the_duration_though_the_server_is_stopped),
        mount_test(dump_ends_and_shows_the_threads),
        mount_test(dump_saves_what_it_has_at_a_signal),
        mount_test(dump_uses_the_recorded_names_if_a_file_hangs_afterwards),
        mount_test(so_do_the_closing_lines_of_record),
        mount_test(a_perf_map_that_hangs_is_named),
        mount_test(a_program_that_hangs_is_named_before_anything_is_replaced),
        mount_test(a_tracer_that_hangs_is_killed),
        mount_test(a_stopper_never_asks_the_server_for_a_page),
        mount_test(the_tracer_never_asks_the_server_about_a_descriptor),
        mount_test(a_tracer_that_was_stopped_gets_to_finish),
    };
    return run_test_group(tests);
}
