/* The static program, in a root folder that holds nothing but it, a target and /proc. */
#include <string.h>
#include <unistd.h>

#include "report.h"
#include "tests/support/binaries.h"
#include "tests/support/users.h"

#define STATIC (BUILD_DIRECTORY "/stopframe-static")
/* The mount ends with the command's namespace. */
#define IN_BARE_ROOT                                                                               \
    "env", "-i", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", "TERM=xterm", "unshare", "--mount", "sh",   \
        "-c", "mount --rbind /proc root/proc && exec chroot root \"$@\"", "-"
#define start_bare(...) start(IN_BARE_ROOT, "/stopframe", __VA_ARGS__)
#define run_bare(...) child_expect(start_bare(__VA_ARGS__), 0)

static void make_bare_root(void)
{
    require_users();
    require_namespaces();
    shell("mkdir -p root/proc; cp \"$TARGETS/split-static\" root/split");
    run("cp", STATIC, "root/stopframe");
}

static struct child *start_bare_target(void)
{
    make_bare_root();
    return start_target(IN_BARE_ROOT, "/split");
}

TEST(it_needs_no_loader_and_no_library)
{
    const char *headers = run("readelf", "--program-headers", "--dynamic", STATIC)->output;
    assert_contains(headers, "LOAD");
    assert_lacks(headers, "INTERP");
    assert_lacks(headers, "NEEDED");
}

TEST(alone_it_records_and_writes_every_format)
{
    make_bare_root();
    run_bare("record", EVERY_TICK, "-F", "500", "--", "/split", "500");
    assert_matches(run_bare("report", "--view", "tree", "--focus", "^six.y")->output, "% .*sixty");
    assert_matches(run_bare("report", "--view", "lines")->output, "split\\.c:\\d+");
    for (const char *const *format = report_format_names(); *format; format++)
        assert_true(*run_bare("report", "--format", *format)->output);
    assert_string_equal(
        run_bare("report", "--format", "folded")->output,
        run(STOPFRAME, "report", "--format", "folded", "--sysroot", "root", ("root/" RECORDING))
            ->output);
}

TEST(alone_it_attaches_dumps_and_checks_the_machine)
{
    struct child *target = start_bare_target();
    /* On a loaded machine, a running thread may not stop in time to give its stack. */
    await(strstr(run_bare("dump", "-p", target->pid_text)->output, "sixty"));
    run_bare("doctor", "-p", target->pid_text);
    struct child *watcher = start_bare("top", EVERY_TICK, "-i", "0.1", "-p", target->pid_text);
    child_await_output(watcher, "sixty");
    end_recorder(watcher);
}

TEST(alone_top_draws_once_it_has_a_description_of_the_terminal)
{
    require_programs("script infocmp tic");
    struct child *target = start_bare_target();
    const char *top = scratch_printf("stty rows 24 cols 100; exec unshare --mount sh -c '"
                                     "mount --rbind /proc root/proc && "
                                     "exec chroot root /stopframe top -i 0.1 -p %d'",
                                     target->pid);
    const char *const *on_terminal = ARGUMENTS("env", "-u", "TERMINFO", "SHELL=/bin/sh",
                                               "TERM=xterm", "script", "-qefc", top, "/dev/null");
    struct child *plain = child_start(on_terminal);
    assert_contains(child_await_output(plain, "sixty"), "cannot draw on a terminal");
    child_send(plain, "\003");
    child_expect(plain, 0);

    shell("mkdir root/etc; infocmp xterm | tic -o root/etc/terminfo -");
    struct child *terminal = child_start(on_terminal);
    assert_contains(child_await_output(terminal, "sixty"), "\033[");
    child_send(terminal, "q");
    child_expect(terminal, 0);
}

TEST(both_its_unwinders_walk_a_program_with_shared_libraries)
{
    const char *const unwinders[] = {"--unwind=cached", "--unwind=libunwind"};
    for (size_t index = 0; index < G_N_ELEMENTS(unwinders); index++) {
        run(STATIC, "record", EVERY_TICK, "-F", "500", unwinders[index], "--", TARGET("split"),
            "500");
        assert_matches(folded_report(RECORDING, "cpu"), "^_start;.*;main;sixty");
    }
}

TEST(it_says_that_it_cannot_use_debuginfod_and_reports_anyway)
{
    shell("strip --strip-debug -o split \"$TARGETS/split\"");
    record_range("split", address_of("split", "sixty", NULL), 1, 1, false);
    struct child *report = run(STATIC, "report", "--debuginfod=file:///nonexistent");
    assert_contains(report->errors, "a static stopframe cannot use debuginfod");
    assert_contains(report->output, "sixty");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(it_needs_no_loader_and_no_library),
        scratch_test(alone_it_records_and_writes_every_format),
        scratch_test(alone_it_attaches_dumps_and_checks_the_machine),
        scratch_test(alone_top_draws_once_it_has_a_description_of_the_terminal),
        scratch_test(both_its_unwinders_walk_a_program_with_shared_libraries),
        scratch_test(it_says_that_it_cannot_use_debuginfod_and_reports_anyway),
    };
    return run_test_group(tests);
}
