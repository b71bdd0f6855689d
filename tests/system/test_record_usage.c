/* The command line of record: what it accepts, and what it says about the rest. */
#include <unistd.h>

#include "cli/quantity.h"
#include "lib/base/version.h"
#include "tests/support/observe.h"

TEST(misuse_is_named_and_exits_2)
{
    static const struct {
        const char *arguments[6];
        const char *complaint;
    } cases[] = {
        {{"record"}, "say what to sample"},
        {{"record", "-p", "nginx"}, "for a name use -n"},
        {{"record", "-p", "0"}, "process id"},
        {{"record", "-p", ""}, "no process id"},
        {{"record", "-p", "99999999999"}, "process id"},
        {{"record", "-p", "99999999", "-n", "x"}, "not both"},
        {{"record", "-p", "99999999", "true"}, "cannot go with -p"},
        {{"record", "-d", "soon", "true"}, "takes a duration"},
        {{"record", "-d", "0", "true"}, "above zero"},
        {{"record", "-d", "-1", "true"}, "takes a duration"},
        {{"record", "-d", "0,5", "true"}, "use a point"},
        {{"record", "-d", "1h30", "true"}, "takes a duration"},
        {{"record", "-d", "nan", "true"}, "takes a duration"},
        {{"record", "-F", "0", "true"}, "must be between"},
        {{"record", "-F", "1e9", "true"}, "takes a rate"},
        {{"record", "--stop=some", "true"}, "choose from running, all"},
        {{"record", "--unwind=fp", "true"}, "choose from cached, libunwind"},
        {{"record", "-o", "-", "true"}, "needs a file"},
        {{"diff", "--format=pdf"}, "choose from text, csv, json, html, svg\n"},
        {{"record", "--no-such-option"}, "unrecognized option"},
        {{"recrod\033[2J"}, "'recrod\\x1b[2J' is not a command"},
        {{NULL}, "Usage:"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        const char *const *given = cases[index].arguments;
        struct child *child =
            run_expecting(2, STOPFRAME, given[0], given[1], given[2], given[3], given[4]);
        assert_contains(child->errors, cases[index].complaint);
        assert_string_equal(child->output, "");
        assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
    }
}

TEST(durations_and_rates_read_as_people_type_them)
{
    const char *same_duration[] = {"90",      "90s",     "1.5m",        "1m30s",
                                   " 90 S\r", "90000ms", "1 min 30 sec"};
    for (size_t index = 0; index < G_N_ELEMENTS(same_duration); index++)
        assert_int_equal(parse_duration_ns("", same_duration[index]), 90000000000);
    const char *same_rate[] = {"2000", "2k", "2kHz", "2000 hz", "2000.0"};
    for (size_t index = 0; index < G_N_ELEMENTS(same_rate); index++) {
        int64_t interval_ns = 0;
        take_rate("", same_rate[index], &interval_ns);
        assert_int_equal(interval_ns, 500000);
    }
}

TEST(a_bad_option_leads_to_help_that_exists)
{
    const char *commands[] = {"record", "report", "dump", "top", "diff", "doctor"};
    const char *options[] = {"--bogus", "-Z", "--help=x", "-o"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++)
        for (size_t option = 0; option < G_N_ELEMENTS(options); option++)
            assert_matches(run_expecting(2, STOPFRAME, commands[command], options[option])->errors,
                           scratch_printf("\\Astopframe.*option.*\nTry 'stopframe %s --help'.\n\\z",
                                          commands[command]));
}

TEST(no_command_saves_a_recording_under_the_name_of_a_report)
{
    const char *commands[] = {"record", "dump", "top"};
    const char *names[] = {"t.txt", "t.HTML", "t.json", "t.folded", "t.rec.gz"};
    for (size_t command = 0; command < G_N_ELEMENTS(commands); command++)
        for (size_t name = 0; name < G_N_ELEMENTS(names); name++)
            assert_contains(
                run_expecting(2, STOPFRAME, commands[command], "-p99999999", "-o", names[name])
                    ->errors,
                "-o saves a recording");
    run(STOPFRAME, "record", "-o", "t.html.data", "true");
}

TEST(help_and_version_go_to_standard_output)
{
    assert_string_equal(run(STOPFRAME, "--version")->output, "stopframe " STOPFRAME_VERSION "\n");
    assert_matches(run(STOPFRAME, "--help")->output, "record(.|\n)*report(.|\n)*Examples:");
    assert_matches(run(STOPFRAME, "record", "-h")->output, "--keep-running(.|\n)*Examples:");
    assert_contains(run(STOPFRAME, "help", "report")->output, "Examples:");
}

TEST(every_option_in_the_help_is_under_a_heading)
{
    for (const char *const *command = ARGUMENTS("record", "report", "dump", "top", "diff");
         *command; command++) {
        const char *help = run(STOPFRAME, *command, "--help")->output;
        /* Only --help itself follows an empty line. */
        assert_matches(help, "\n\n [A-Z].*:\n +-");
        assert_false(g_regex_match_simple("\n\n +-(?!h, --help)", help, 0, 0));
    }
}

TEST(options_after_the_command_are_the_commands_own)
{
    assert_string_equal(run(STOPFRAME, "record", "echo", "-d", "--help")->output, "-d --help\n");
}

static const char *unique_name(const char *stem)
{
    return scratch_printf("%s%d", stem, getpid());
}

static const char *copy_target(const char *name)
{
    const char *path = scratch_printf("./%s", name);
    run("cp", TARGET("split"), path);
    return path;
}

static void expect_attach_by(const char *name)
{
    run(STOPFRAME, "record", EVERY_TICK, "-F", "500", "-n", name, "-d", "0.3");
    assert_contains(folded_report(RECORDING, "cpu"), "sixty");
}

TEST(a_name_matches_comm_the_executable_or_the_first_argument)
{
    const char *executable = unique_name("an executable with a long name");
    const char *link = unique_name("sfcomm"), *first = unique_name("sffirst");
    assert_int_equal(symlink(copy_target(executable), link), 0);
    start_target("bash", "-c", "exec -a \"/bin/$0\" \"./$1\"", first, link);
    expect_attach_by(link);
    expect_attach_by(executable);
    expect_attach_by(first);
}

TEST(several_matches_are_listed_and_none_is_sampled)
{
    const char *name = unique_name("sftwin"), *path = copy_target(name);
    struct child *one = start_target(path), *other = start_target(path);
    const char *errors = run_expecting(1, STOPFRAME, "record", "-n", name)->errors;
    assert_contains(errors, "2 processes are named");
    assert_matches(errors, scratch_printf("^ +%d +\\./sftwin", one->pid));
    assert_matches(errors, scratch_printf("^ +%d +\\./sftwin", other->pid));
    assert_false(g_file_test(RECORDING, G_FILE_TEST_EXISTS));
}

TEST(a_name_never_matches_stopframe_itself)
{
    const char *name = unique_name("sfself"), *path = scratch_printf("./%s", name);
    run("cp", STOPFRAME, path);
    start(path, "record", "--", "cat");
    await_ticks(1);
    assert_contains(run_expecting(1, path, "record", "-n", name)->errors, "no process is named");
}

TEST(the_next_command_is_quoted_for_a_shell)
{
    struct child *target = start_target(TARGET("split"));
    assert_contains(child_expect(attach(target, "-d", "0.2", "-o", "my $run.rec"), 0)->errors,
                    " 'my $run.rec'\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(misuse_is_named_and_exits_2),
        cmocka_unit_test(durations_and_rates_read_as_people_type_them),
        scratch_test(a_bad_option_leads_to_help_that_exists),
        scratch_test(no_command_saves_a_recording_under_the_name_of_a_report),
        scratch_test(help_and_version_go_to_standard_output),
        scratch_test(every_option_in_the_help_is_under_a_heading),
        scratch_test(options_after_the_command_are_the_commands_own),
        scratch_test(a_name_matches_comm_the_executable_or_the_first_argument),
        scratch_test(several_matches_are_listed_and_none_is_sampled),
        scratch_test(a_name_never_matches_stopframe_itself),
        scratch_test(the_next_command_is_quoted_for_a_shell),
    };
    return run_test_group(tests);
}
