/* Programs and titles, as the recorder finds them in real processes. */
#include <glob.h>
#include <unistd.h>

#include "lib/record/reader/reader.h"
#include "tests/support/observe.h"

static const char *table_of(const char *path, const char *table)
{
    return child_finish(
               start(STOPFRAME, "report", path, "-v", "processes", "-f", "csv", "--table", table))
        ->output;
}

/* It is longer than the kernel keeps, and only its end is unique. */
static const char *unique_name(void)
{
    return scratch_printf("a-program-with-a-long-name-%d", getpid());
}

/* In the script, $1 is a program that waits for input, and $2 is the name to find. */
static void expect_found(const char *script)
{
    struct child *target =
        start_target("bash", "-c", script, "bash", TARGET("retitled"), unique_name());
    run(STOPFRAME, "dump", "-n", unique_name(), "--no-children", "-o", RECORDING);
    assert_matches(table_of(RECORDING, "processes"),
                   scratch_printf(",%d,0,running,[^,]*,%s,", target->pid, unique_name()));
    child_expect(target, 0);
    unlink(unique_name());
}

TEST(a_binary_is_known_and_found_however_it_was_started)
{
    expect_found("cp $1 $2; exec ./$2 renamed");
    expect_found("cp $1 $2; exec " LOADER " --library-path . ./$2");
    expect_found("cp $1 $2; ln -sf $2 link; exec " LOADER " ./link");
    expect_found("cp $1 $2; ln -sf $2 link; exec ./link");
    expect_found("cp $1 $2; exec -a other ./$2");
    expect_found("cp $1 $2; exec 5<$2; rm $2; exec -a other /proc/self/fd/5");
}

#define WRITE_SCRIPT(interpreter)                                                                  \
    "printf '#!" interpreter "\\necho ready; read x; true' >$2; chmod +x $2; "

TEST(so_is_a_script)
{
    expect_found(WRITE_SCRIPT("/bin/sh") "exec ./$2");
    expect_found(WRITE_SCRIPT("/usr/bin/env sh") "exec ./$2");
    expect_found(WRITE_SCRIPT("") "exec bash -u -o pipefail $2 argument");
    expect_found("cp /bin/sh unknown; " WRITE_SCRIPT("./unknown -u") "exec ./$2");
    expect_found(WRITE_SCRIPT("/bin/sh") "exec 5<$2; exec /dev/fd/5");
}

TEST(a_program_goes_before_a_script_of_its_name)
{
    run("sh", "-c", "mkdir bin && cp $0 bin/$1 && echo 'echo ready; read x' >$1",
        TARGET("retitled"), unique_name());
    start_target("sh", unique_name());
    struct child *program = start_target(scratch_printf("bin/%s", unique_name()));
    assert_contains(run(STOPFRAME, "dump", "-n", unique_name())->output,
                    scratch_printf("(process %d)", program->pid));
    assert_contains(run(STOPFRAME, "dump", "-n", unique_name(), "--all")->output, "of 2 processes");
}

TEST(an_argument_is_not_a_program)
{
    start_target("sh", "-c", "echo ready; read x", unique_name());
    start_target(TARGET("retitled"), "other", unique_name());
    assert_contains(run_expecting(1, STOPFRAME, "dump", "-n", unique_name())->errors,
                    "no process is named");
}

static void await_title(struct child *target, const char *title)
{
    child_send(target, scratch_printf("%s\n", title));
    await(strstr(table_of(RECORDING, "processes"), title));
}

static void count_title(void *count, const struct record *record)
{
    *(unsigned *)count += record->type == RECORD_TITLE;
}

TEST(titles_are_followed_at_a_bounded_cost)
{
    struct child *target = start_target(
        "env", "ROOM=for a title that is longer than the path of this program", TARGET("retitled"));
    struct child *recorder = attach(target, EVERY_TICK, "-F", "500");
    await_ticks(1);
    await_title(target, scratch_printf("shop: worker %0*d", (int)strlen(TARGET("retitled")), 0));
    child_send(target, "busy\n");
    await_ticks(read_facts(RECORDING).totals.ticks + 300);
    await_title(target, "shop: worker idle");
    end_recorder(recorder);
    unsigned titles = 0;
    assert_true(recording_read(RECORDING, (struct record_sink){count_title, &titles},
                               &(struct recording_extent){0}, NULL));
    assert_between(titles, 2, 45 + 5e-6 * (double)read_facts(RECORDING).totals.duration_us);
    assert_matches(table_of(RECORDING, "roles"), ",1,retitled,\"shop: worker\",");
}

/* NULL until there is one. */
static const char *second_part(void)
{
    glob_t parts = {0};
    glob("part*.rec", 0, NULL, &parts);
    const char *second = parts.gl_pathc > 1 ? scratch_printf("%s", parts.gl_pathv[1]) : NULL;
    globfree(&parts);
    return second;
}

TEST(a_title_from_before_the_recording_is_in_every_file_of_a_series)
{
    struct child *target = start_target(TARGET("retitled"));
    child_send(target, "shop: mailer\n");
    child_await_output(target, "done");
    struct child *recorder = attach(target, "--rotate", "1s", "-o", "part.rec");
    const char *second;
    await((second = second_part()));
    end_recorder(recorder);
    assert_matches(table_of(second, "roles"), ",1,retitled,\"shop: mailer\",");
}

/* After the kernel's ids have wrapped around, such children are left to their parent's total. */
TEST(a_child_that_is_first_seen_as_a_zombie_counts_once)
{
    struct child *target = start_target(TARGET("forking"), "late");
    struct child *recorder = attach(target, "-F", "10");
    await_ticks(1);
    child_send(target, "x");
    await_ticks(read_facts(RECORDING).totals.ticks + 2);
    if (number_after(strrchr(scratch_read("/proc/loadavg", NULL), ' '), " ") < target->pid)
        skip_because("the process ids have wrapped around");
    await(read_facts(RECORDING).totals.processes >= 11);
    await_ticks(read_facts(RECORDING).totals.ticks + 2);
    child_expect(target, 0);
    child_expect(recorder, 0);
    assert_matches(table_of(RECORDING, "tree"), ",10,forking,forking,\"exit 3\",10,0,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_binary_is_known_and_found_however_it_was_started),
        scratch_test(so_is_a_script),
        scratch_test(a_program_goes_before_a_script_of_its_name),
        scratch_test(an_argument_is_not_a_program),
        scratch_test(titles_are_followed_at_a_bounded_cost),
        scratch_test(a_title_from_before_the_recording_is_in_every_file_of_a_series),
        scratch_test(a_child_that_is_first_seen_as_a_zombie_counts_once),
    };
    return run_test_group(tests);
}
