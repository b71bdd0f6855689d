/* Reports on a real terminal, in pipes and in files. */
#include <locale.h>
#include <pty.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "tests/support/synthetic.h"

#define LONG_NAME                                                                                  \
    "first_of_a_name_that_goes_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_and_on_to_its_" \
    "end"
#define WIDE_NAME "とても長い名前の関数とても長い名前の関数とても長い名前の関数とても長い名前の関数"
#define NASTY_NAME "a;b\n\033[2J\xff\u202e"

static const char *const views[] = {"summary", "functions", "tree",
                                    "callers", "modules",   "threads"};

static void record_awkward_names(void)
{
    struct synthetic *recording = synthetic_begin("stopframe.rec");
    emit(recording, RECORD_PROCESS, .process = {1, 100, .command = NASTY_NAME WIDE_NAME});
    emit(recording, RECORD_THREAD, .thread = {1, 1, 100, NASTY_NAME WIDE_NAME});
    synthetic_thread(recording, "");
    recording->module =
        emit(recording, RECORD_MODULE, .module = {.path = "/" NASTY_NAME WIDE_NAME});
    synthetic_run(recording, synthetic_stack(recording, "main;" LONG_NAME ";" WIDE_NAME), 9000);
    uint64_t nasty = synthetic_location(recording, NASTY_NAME);
    uint64_t stack = 0, deeper = synthetic_location(recording, "deeper");
    for (int level = 0; level < 60; level++) {
        stack = synthetic_frame(recording, stack, deeper);
        synthetic_run(recording, synthetic_frame(recording, stack, nasty), 1000);
    }
    synthetic_end(recording);
}

/* What a view writes to a terminal. setting is one for the environment. */
static const char *on_terminal(unsigned short columns, const char *view, const char *setting)
{
    int master, slave;
    struct termios raw = {0};
    cfmakeraw(&raw);
    assert_int_equal(openpty(&master, &slave, NULL, &raw, &(struct winsize){.ws_col = columns}), 0);
    struct child *child = start("sh", "-c", "exec >$3 9>opened env \"$1\" \"$0\" report --view $2",
                                STOPFRAME, setting, view, ttyname(slave));
    await(remove("opened") == 0);
    close(slave);
    GString *text = g_string_new(NULL);
    char chunk[4096];
    for (ssize_t length; (length = read(master, chunk, sizeof chunk)) > 0;)
        g_string_append_len(text, chunk, length);
    close(master);
    child_expect(child, 0);
    return scratch_keep(g_string_free(text, false));
}

static int widest_line(const char *text)
{
    g_autoptr(GRegex) colours = g_regex_new("\033\\[[0-9;]*m", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace(colours, text, -1, 0, "", 0, NULL);
    g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
    int widest = 0;
    for (char **line = lines; *line; line++) {
        g_autofree gunichar *wide = g_utf8_to_ucs4(*line, -1, NULL, NULL, NULL);
        int columns = wcswidth((wchar_t *)wide, SIZE_MAX);
        assert_true(columns >= 0);
        widest = MAX(widest, columns);
    }
    return widest;
}

TEST(text_fits_a_terminal_of_any_width)
{
    static const unsigned short widths[] = {1, 9, 24, 41, 80, 133};
    record_awkward_names();
    for (size_t view = 0; view < G_N_ELEMENTS(views); view++)
        for (size_t index = 0; index < G_N_ELEMENTS(widths); index++)
            assert_between(widest_line(on_terminal(widths[index], views[view], "TERM=xterm")), 1,
                           widths[index]);
    const char *tree = on_terminal(80, "tree", "NO_COLOR=1");
    assert_matches(tree, "first_of_a.*….*its_end");
    assert_matches(tree, "\\+5\\d .*└─ a;b");
}

TEST(colour_is_only_for_a_terminal_that_wants_it)
{
    record_awkward_names();
    assert_contains(on_terminal(80, "summary", "TERM=xterm"), "\033[1m");
    assert_contains(on_terminal(80, "summary", "NO_COLOR="), "\033[1m");
    assert_lacks(on_terminal(80, "summary", "NO_COLOR=1"), "\033");
    assert_lacks(on_terminal(80, "summary", "TERM=dumb"), "\033");
}

TEST(piped_text_is_whole_plain_and_printable)
{
    record_awkward_names();
    for (size_t view = 0; view < G_N_ELEMENTS(views); view++) {
        const char *text = run("env", "COLUMNS=20", STOPFRAME, "report", "-v", views[view])->output;
        assert_contains(text, "a;b\\x0a\\x1b[2J\\xff\\xe2\\x80\\xae");
        assert_lacks(text, "\033");
        assert_lacks(text, " \n");
        assert_true(g_utf8_validate(text, -1, NULL));
    }
    assert_contains(run(STOPFRAME, "report", "-v", "tree")->output, LONG_NAME);
    assert_int_equal(widest_line(run(STOPFRAME, "report", "--width", "50")->output), 50);
}

TEST(names_cannot_break_a_folded_line)
{
    record_awkward_names();
    const char *text = run(STOPFRAME, "report", "-f", "folded")->output;
    assert_matches(text, "\\A([^;\n]+(;[^;\n]+)* \\d+\n){61}\\z");
    assert_contains(text, "deeper;a:b\\x0a\\x1b[2J\\xff\\xe2\\x80\\xae 1000\n");
}

TEST(the_suffix_of_a_file_implies_its_format)
{
    record_awkward_names();
    assert_string_equal(run(STOPFRAME, "report", "-o", "out.folded")->output, "");
    assert_string_equal(scratch_read("out.folded", NULL),
                        run(STOPFRAME, "report", "-f", "folded", "-o", "-")->output);
    assert_contains(run_expecting(2, STOPFRAME, "report", "-o", "out.gz")->errors, "no format");
    run(STOPFRAME, "report", "-o", "out.folded", "--format", "text");
    assert_contains(scratch_read("out.folded", NULL), "Hottest functions");
}

TEST(a_replaced_file_keeps_its_links_and_its_mode)
{
    record_awkward_names();
    run("sh", "-c", "echo old >real; chmod 640 real; ln -s real link; echo first >log");
    run(STOPFRAME, "report", "-o", "link");
    assert_contains(scratch_read("real", NULL), "Hottest functions");
    assert_string_equal(run("stat", "-c", "%a %F", "real", "link")->output,
                        "640 regular file\n777 symbolic link\n");
    run("sh", "-c", "$0 report -o /dev/stdout >>log", STOPFRAME);
    assert_matches(scratch_read("log", NULL), "(?s)\\Afirst\n.*Hottest functions");
}

TEST(a_failed_write_is_an_error_and_leaves_the_old_file)
{
    static const char *const cases[][2] = {
        {"$0 report >/dev/full", "cannot write standard output: No space left"},
        {"$0 report -v tree -o /dev/full", "cannot write /dev/full: No space left"},
        {"$0 report >&-", "cannot write standard output: Bad file descriptor"},
        {"$0 report -o out/no/such", "cannot write out/no/such: No such file"},
        {"$0 report -o out", "cannot write out: Is a directory"},
        {"ulimit -f 2; $0 report -v tree -o out/good", "cannot write out/good: File too large"},
        {"$0 report -v tree --function nothing -o out/good", "no function"},
        {"$0 report missing.rec -o out/good", "cannot open missing.rec"},
    };
    record_awkward_names();
    run("sh", "-c", "mkdir out; echo good >out/good");
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_contains(run_expecting(1, "sh", "-c", cases[index][0], STOPFRAME)->errors,
                        cases[index][1]);
    assert_string_equal(run("sh", "-c", "ls -A out; cat out/good")->output, "good\ngood\n");
}

TEST(a_recording_is_never_written_over)
{
    record_awkward_names();
    run("sh", "-c", "cp stopframe.rec copy; ln stopframe.rec hard; ln -s stopframe.rec soft");
    for (const char *const *way =
             ARGUMENTS("-o stopframe.rec", "-o hard", "-o soft", "- -o hard <soft", ">>hard");
         *way; way++)
        assert_contains(
            run_expecting(1, "sh", "-c", scratch_printf("$0 report %s", *way), STOPFRAME)->errors,
            "which is a recording");
    run("cmp", "stopframe.rec", "copy");
}

int main(void)
{
    g_setenv("LC_ALL", "C.UTF-8", true);
    g_setenv("TERM", "xterm", true);
    g_unsetenv("NO_COLOR");
    setlocale(LC_CTYPE, "");
    const struct CMUnitTest tests[] = {
        scratch_test(text_fits_a_terminal_of_any_width),
        scratch_test(colour_is_only_for_a_terminal_that_wants_it),
        scratch_test(piped_text_is_whole_plain_and_printable),
        scratch_test(names_cannot_break_a_folded_line),
        scratch_test(the_suffix_of_a_file_implies_its_format),
        scratch_test(a_replaced_file_keeps_its_links_and_its_mode),
        scratch_test(a_failed_write_is_an_error_and_leaves_the_old_file),
        scratch_test(a_recording_is_never_written_over),
    };
    return run_test_group(tests);
}
