/* A resource that runs out is named, and costs no earlier recording. */
#include <string.h>
#include <unistd.h>

#include "tests/support/users.h"

/* As words for the shell, where $1 is the target's PID. */
static const char *const commands[] = {
    "record -d 0.2 -p $1 -o out.rec",
    "record -d 0.2 -o out.rec -- sleep 0.3",
    "record -d 0.3 -p $1 --rotate 0.1 --log log -o out.rec",
    "dump -p $1",
    "top -p $1 -b -i 0.1 -c 1 -o out.rec",
    "doctor -p $1",
    "report -o out.html",
    ("diff " RECORDING " " RECORDING),
    NULL,
};

static struct child *start_recorded_target(void)
{
    struct child *target = start_target(TARGET("split"));
    child_expect(attach(target, "-d", "0.2"), 0);
    return target;
}

/* All that it says comes through a pipe, which no limit on file sizes applies to. */
static const char *run_limited(const char *limit, const char *command, const struct child *target)
{
    const char *script =
        scratch_printf("{ %s \"$0\" %s; echo status $?; } 2>&1 | cat", limit, command);
    return run("sh", "-c", script, STOPFRAME, target->pid_text)->output;
}

/* Returns whether the command succeeded. 127 is the dynamic loader's status. */
static bool succeeds_or_names(const char *said, const char *resource)
{
    assert_lacks(said, "target has exited");
    assert_matches(said, "^status (0|1|125|127)$");
    if (!strstr(said, "status 0") && !strstr(said, "status 127"))
        assert_matches(said, resource);
    return strstr(said, "status 0") != NULL;
}

static void skip_under_sanitizer(void)
{
#ifdef __SANITIZE_ADDRESS__
    skip_because("the sanitizer cannot work under such limits");
#endif
}

TEST(too_few_descriptors_are_named_and_the_number_asked_for_is_enough)
{
    struct child *target = start_recorded_target();
    for (const char *const *command = commands; *command; command++) {
        const char *said = run_limited("prlimit --nofile=6", *command, target);
        assert_false(succeeds_or_names(said, "the limit is 6 \\(ulimit -n\\)"));
        const char *limit =
            scratch_printf("prlimit --nofile=%.0f", number_after(said, "command needs "));
        said = run_limited(limit, *command, target);
        assert_contains(said, "status 0");
        assert_lacks(said, "target has exited");
        assert_lacks(said, "no samples");
    }
}

TEST(too_little_memory_is_named_by_every_command)
{
    skip_under_sanitizer();
    struct child *target = start_recorded_target();
    for (const char *const *command = commands; *command; command++) {
        unsigned kib = 4096;
        while (!succeeds_or_names(
            run_limited(scratch_printf("prlimit --data=%u", kib << 10), *command, target),
            "out\\s+of\\s+memory")) {
            kib += kib / 4;
            assert_between(kib, 0, 1 << 20);
        }
    }
    assert_lacks(run("ls", "-A")->output, ".stopframe-");
}

/* The limit does not bind root. */
TEST(too_few_processes_are_named)
{
    skip_under_sanitizer();
    run("cp", STOPFRAME, ".");
    const char *drop = unprivileged_prefix();
    for (const char *const *command = ARGUMENTS("record -- true", "doctor"); *command; command++) {
        struct child *child = child_finish(
            start("sh", "-c",
                  scratch_printf("%s prlimit --nproc=1 ./stopframe %s 2>&1", drop, *command)));
        assert_int_not_equal(child->status, 0);
        assert_matches(child->output, "too\\s+many\\s+processes");
    }
}

TEST(a_timer_that_is_refused_is_named)
{
    struct child *target = start_target(TARGET("split"));
    assert_false(
        succeeds_or_names(run_limited("prlimit --sigpending=0", commands[0], target), "ulimit -i"));
}

TEST(a_run_that_could_write_no_sample_displaces_nothing)
{
    struct child *target = start_target(TARGET("split"));
    const char *const *writers =
        ARGUMENTS("record -d 0.2 -p $1 -o out.rec", "top -p $1 -b -i 0.1 -c 1 -o out.rec",
                  "dump -p $1 -o out.rec");
    for (const char *const *limit =
             ARGUMENTS("prlimit --fsize=0", "prlimit --fsize=10", "prlimit --fsize=60");
         *limit; limit++) {
        for (const char *const *command = writers; *command; command++) {
            run("sh", "-c", "rm -rf *.rec; echo older >out.rec.old");
            assert_false(
                succeeds_or_names(run_limited(*limit, *command, target), "File too large"));
            assert_false(g_file_test("out.rec", G_FILE_TEST_EXISTS));
            g_file_set_contents("out.rec", "newer", -1, NULL);
            assert_false(
                succeeds_or_names(run_limited(*limit, *command, target), "File too large"));
            assert_string_equal(scratch_read("out.rec", NULL), "newer");
            assert_string_equal(scratch_read("out.rec.old", NULL), "older\n");
        }
    }
    assert_lacks(run("ls", "-A")->output, ".stopframe-");
}

TEST(a_log_that_cannot_be_written_is_told_once)
{
    const char *errors =
        child_expect(attach(start_target(TARGET("split")), "-d", "0.1", "--log", "/dev/full"), 0)
            ->errors;
    assert_contains(errors, "cannot write the log: No space left");
    assert_lacks(strstr(errors, "No space left"), "cannot write the log");
}

TEST(an_old_kernel_gets_a_warning_from_the_commands_that_sample)
{
    struct child *target = start_recorded_target();
    for (const char *const *command = commands; *command; command++) {
        const char *said = run_limited("setarch --uname-2.6", *command, target);
        bool samples = !g_str_has_prefix(*command, "report") && !g_str_has_prefix(*command, "diff");
        assert_int_equal(strstr(said, "is older than 5.10") != NULL, samples);
        assert_contains(said, "status 0");
    }
    assert_lacks(run_limited("", commands[0], target), "older than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(too_few_descriptors_are_named_and_the_number_asked_for_is_enough),
        scratch_test(too_little_memory_is_named_by_every_command),
        scratch_test(too_few_processes_are_named),
        scratch_test(a_timer_that_is_refused_is_named),
        scratch_test(a_run_that_could_write_no_sample_displaces_nothing),
        scratch_test(a_log_that_cannot_be_written_is_told_once),
        scratch_test(an_old_kernel_gets_a_warning_from_the_commands_that_sample),
    };
    return run_test_group(tests);
}
