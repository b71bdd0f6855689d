/* --on-rotate, and the examples of a flight recorder. */
#include <glob.h>
#include <signal.h>
#include <unistd.h>

#include "tests/support/binaries.h"
#include "tests/support/users.h"

#define EXAMPLES SOURCE_DIRECTORY "/examples/"
#define UNIT (EXAMPLES "stopframe@.service")
#define ROTATE "--rotate", "100ms", "--on-rotate"
/* Each notes that it has begun, and goes on when the file "go" appears, or the folder is gone. */
#define HANGING                                                                                    \
    ("sh -c 'echo >\"$0.begun\"; while [ ! -e go ] && [ -e \"$0.begun\" ]; do sleep 0.05; done; "  \
     "[ -s \"$0\" ] && echo \"$0\"'")
#define attach_to_sleeper(...) attach(start_target(TARGET("many_sleepers"), "1"), __VA_ARGS__)

static unsigned count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    unsigned count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void await_error(const struct child *child, const char *text)
{
    await(strstr(scratch_read(child->errors_path, NULL), text));
}

static const char *sorted(const struct child *child)
{
    return run("sort", child->output_path)->output;
}

TEST(each_file_is_complete_and_is_the_last_of_the_words)
{
    const char *command =
        "sh -c 'cp -- \"$4\" \"$4.copy\"; echo \"$1|$2|$3|$4\"' - 'a b' $HOME >x;y";
    struct child *recorder = attach_to_sleeper("-o", "-my app.rec", ROTATE, command);
    child_await_output(recorder, "-000002.rec");
    kill(recorder->pid, SIGTERM);
    child_expect(recorder, 0);
    assert_string_equal(sorted(recorder),
                        shell("for file in ./*.rec; do cmp \"$file\" \"$file.copy\" && "
                              "echo \"a b|\\$HOME|>x;y|$file\"; done"));
}

/* It would be the last one that the command gets, and would count for --keep. */
TEST(no_file_is_begun_when_the_duration_is_up)
{
    struct child *recorder =
        attach_to_sleeper("-d", "0.3", "--rotate", "0.3", "--on-rotate", "echo");
    assert_matches(child_expect(recorder, 0)->output, "\\A.*-000001.rec\n\\z");
}

TEST(ctrl_c_reaches_no_command_and_the_last_file_gets_one)
{
    struct child *recorder = attach_to_sleeper(ROTATE, HANGING);
    await(count_files("*.begun") > 0);
    kill(-recorder->pid, SIGINT);
    await_error(recorder, "waiting for sh");
    write_bytes_to("go", "", 0);
    child_expect(recorder, 0);
    assert_string_equal(sorted(recorder), shell("ls *.rec"));
}

TEST(hanging_commands_are_few_and_their_files_are_spared)
{
    struct child *recorder = attach_to_sleeper("--keep", "2", ROTATE, HANGING);
    await(count_files("*.rec") >= 8 && count_files("*.begun") >= 4);
    assert_int_equal(count_files("*.begun"), 4);
    assert_int_equal(count_files("*-00000[1-7].rec"), 7);
    await_error(recorder, "--on-rotate: sh is slow: it is still running on stopframe-");
    write_bytes_to("go", "", 0);
    await(count_files("*-00000[1-7].rec") == 0);
    assert_lacks(end_recorder(recorder)->errors, "failed");
    assert_int_equal(count_files("*.rec"), 2);
    assert_string_equal(sorted(recorder), shell("ls *.begun | sed 's/.begun$//'"));
}

TEST(a_second_signal_leaves_the_commands_to_go_on)
{
    struct child *recorder = attach_to_sleeper("--rotate", "1h", "--on-rotate", HANGING);
    await(count_files("*.rec") > 0 &&
          read_facts(g_strchomp((char *)shell("ls *.rec"))).totals.samples);
    kill(recorder->pid, SIGINT);
    await_error(recorder, "waiting for sh");
    pid_t runner =
        (pid_t)number_after(end_recorder(recorder)->errors,
                            "has not finished with 1 file, and goes on; to end it: kill ");
    assert_true(is_alive(runner));
    write_bytes_to("go", "", 0);
    await(!is_alive(runner));
    assert_string_equal(sorted(recorder), shell("ls *.rec"));
}

TEST(a_command_that_never_ends_is_ended)
{
    struct child *recorder = attach_to_sleeper("-q", "-d", "0.15", "--on-rotate-timeout", "0.2",
                                               ROTATE, "sh -c 'sleep 1000 & echo $!; wait'");
    assert_matches(child_expect(recorder, 0)->errors,
                   "sh has not finished with .*-000001.rec after 200 ms, and is ended");
    if (*recorder->output)
        await(!is_alive((pid_t)number_after(recorder->output, "")));
}

TEST(a_failure_is_reported_and_changes_no_status)
{
    struct child *recorder = start(STOPFRAME, "record", "-q", ROTATE, "sh -c 'exit 3'", "--", "sh",
                                   "-c", "read -r _; exit 7");
    await_error(recorder, "-000002.rec");
    assert_matches(child_expect(recorder, 7)->errors,
                   "^stopframe: --on-rotate: sh failed with status 3 on stopframe-.*-000001.rec$");
}

TEST(a_wrong_command_is_refused_before_anything_starts)
{
    shell("echo '#!/missing' >script; chmod +x script; touch plain");
    static const struct {
        const char *command, *message;
        int status;
    } cases[] = {
        {"no-such-program x", "--on-rotate: cannot run no-such-program: not found in PATH", 125},
        {"./script", "its interpreter /missing is not there", 125},
        {"./plain", "Permission denied", 125},
        {"echo 'a", "a quote is not closed", 2},
        {" ", "no command", 2},
        {"''", "no command", 2},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_contains(run_expecting(cases[index].status, STOPFRAME, "record", ROTATE,
                                      cases[index].command, "--", "touch", "ran.rec")
                            ->errors,
                        cases[index].message);
    assert_contains(run_expecting(2, STOPFRAME, "record", "--on-rotate", "true", "true")->errors,
                    "goes with --rotate");
    assert_int_equal(count_files("*.rec"), 0);
}

/* A command that is run after these words must find the same as one of --on-rotate does. */
static void expect_users_own_state(const char *const *user, const char *const *granted,
                                   const char *program)
{
    shell(
        "cat >state <<'END'\n#!/bin/sh\n"
        "grep -E '^(Uid|Gid|Groups|Cap|Sig(Blk|Ign)|NoNew|Umask|Cpus_allowed:)' /proc/self/status\n"
        "cat /proc/self/limits /proc/self/oom_score_adj /proc/self/timerslack_ns\n"
        "nice; ls /proc/self/fd; echo \"$TMPDIR\"\nEND\nchmod 755 state");
    const char *const *settings =
        ARGUMENTS("prlimit", "--nofile=100:", "--core=0:", "--stack=4194304:", "nice", "env",
                  "--ignore-signal=HUP", "TMPDIR=/x");
    const char *const *record =
        ARGUMENTS(program, "record", "-q", "--rotate", "1h", "--on-rotate", "./state", "true");
    const char *own =
        child_expect(start_joined(joined(user, settings), ARGUMENTS("./state")), 0)->output;
    const char *const *prefix = joined(joined(user, granted), settings);
    assert_string_equal(child_expect(start_joined(prefix, record), 0)->output, own);
}

TEST(a_command_starts_as_it_would_from_the_users_shell)
{
    expect_users_own_state(NULL, NULL, STOPFRAME);
}

TEST(a_command_gets_neither_ambient_nor_file_capabilities)
{
    require_users();
    require_privileged_files();
    expect_users_own_state(ARGUMENTS(AS(ALICE)),
                           ARGUMENTS(WITH_AMBIENT("+sys_ptrace,+dac_read_search")), "./stopframe");
    run("setcap", "cap_sys_ptrace,cap_dac_read_search=ep", "./stopframe");
    expect_users_own_state(ARGUMENTS(AS(ALICE)), NULL, "./stopframe");
}

TEST(the_example_posts_pprof_to_a_store)
{
    require_programs("curl python3");
    const char *store =
        "import gzip, http.server as h\n"
        "class Store(h.BaseHTTPRequestHandler):\n"
        "    def do_POST(self):\n"
        "        profile = gzip.decompress(self.rfile.read(int(self.headers['Content-Length'])))\n"
        "        print('sixty' if b'sixty' in profile else 'other', flush=True)\n"
        "        self.send_response(204); self.end_headers()\n"
        "server = h.HTTPServer(('127.0.0.1', 0), Store)\n"
        "print('port', server.server_port, 'ready', flush=True); server.serve_forever()\n";
    struct child *server = start("python3", "-c", store);
    int port = (int)number_after(child_await_output(server, "ready"), "port ");
    const char *command =
        scratch_printf("'" EXAMPLES "upload-pprof' http://127.0.0.1:%d/ingest?name=app", port);
    struct child *recorder =
        start("env", "no_proxy=*", scratch_printf("PATH=" BUILD_DIRECTORY ":%s", g_getenv("PATH")),
              STOPFRAME, "record", EVERY_TICK, "--rotate", "0.5", "--on-rotate", command, "--",
              TARGET("split"));
    child_await_output(server, "sixty");
    assert_lacks(child_expect(recorder, 0)->errors, "failed");
}

/* It reads the unit, and starts nothing. */
TEST(the_example_unit_passes_systemds_check)
{
    require_programs("systemd-analyze");
    if (child_finish(start("systemd-analyze", "--recursive-errors=no", "--version"))->status != 0)
        skip_because("systemd-analyze is older than 250, or lacks its library");
    run("sh", "-c", "sed \"s|^ExecStart=stopframe|ExecStart='$0'|\" \"$1\" >stopframe@app.service",
        STOPFRAME, UNIT);
    struct child *check = run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no",
                              "./stopframe@app.service");
    assert_lacks(check->errors, "stopframe@");
}

TEST(the_example_units_options_are_valid)
{
    const char *script =
        "exec \"$0\" $(sed -n \"/^ExecStart=stopframe /{s///;s/%i/$2/gp}\" \"$1\")";
    const char *missing = scratch_printf("stopframe-test-%d-missing", getpid());
    await_error(start("sh", "-c", script, STOPFRAME, UNIT, missing),
                "waiting for a process in control group stopframe-test-");
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        scratch_test(each_file_is_complete_and_is_the_last_of_the_words),
        scratch_test(no_file_is_begun_when_the_duration_is_up),
        scratch_test(ctrl_c_reaches_no_command_and_the_last_file_gets_one),
        scratch_test(hanging_commands_are_few_and_their_files_are_spared),
        scratch_test(a_second_signal_leaves_the_commands_to_go_on),
        scratch_test(a_command_that_never_ends_is_ended),
        scratch_test(a_failure_is_reported_and_changes_no_status),
        scratch_test(a_wrong_command_is_refused_before_anything_starts),
        scratch_test(a_command_starts_as_it_would_from_the_users_shell),
        scratch_test(a_command_gets_neither_ambient_nor_file_capabilities),
        scratch_test(the_example_posts_pprof_to_a_store),
        scratch_test(the_example_unit_passes_systemds_check),
        scratch_test(the_example_units_options_are_valid),
    };
    return run_test_group(tests);
}
