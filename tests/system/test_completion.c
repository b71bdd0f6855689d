/* The installed completion, by typing into real shells on a terminal. */
#include <string.h>
#include <unistd.h>

#include "report.h"
#include "tests/support/binaries.h"
#include "tests/support/help.h"

#define INSERT_ALL "\033*"
#define SHOW_LINE "\024"

/* In both, Control-T moves the line that is being edited to a file. */
static const struct shell {
    const char *command;
    const char *needs;
    const char *startup_path;
    const char *startup;
} bash =
    {
        "bash --rcfile .bashrc -i",
        "/usr/share/bash-completion/bash_completion",
        ".bashrc",
        ". /usr/share/bash-completion/bash_completion\n"
        "show() { printf %s \"$READLINE_LINE\" >.next; READLINE_LINE=; mv .next .line; }\n"
        "bind -x '\"\\C-t\": show'\n"
        "PS1=ready:\n",
},
  zsh = {
      "zsh -d -i",
      "/bin/zsh",
      ".zshrc",
      "fpath=(~/.local/share/zsh/site-functions $fpath)\n"
      "autoload compinit; compinit -u -D; bindkey -e\n"
      "show() { printf %s $BUFFER >.next; BUFFER=; mv .next .line }\n"
      "zle -N show; bindkey '^T' show\n"
      "zle -C all complete-word _generic; bindkey '\\e*' all\n"
      "zstyle ':completion:all::::' completer _all_matches _complete\n"
      "zstyle ':completion:all:*' insert true\n"
      "PS1=ready:\n",
};

static struct child *open_terminal(const struct shell *kind)
{
    require_programs("script");
    if (!g_file_test(kind->needs, G_FILE_TEST_EXISTS))
        skip_because(scratch_printf("it needs %s", kind->needs));
    const char *home = scratch_printf("HOME=%s", (char *)scratch_keep(g_get_current_dir()));
    run("env", "-i", "-C", SOURCE_DIRECTORY, home, "PREFIX=~/.local", "packaging/install-files",
        "install", BUILD_DIRECTORY);
    write_bytes_to(kind->startup_path, kind->startup, strlen(kind->startup));
    struct child *terminal = start("env", "-i", home, "PATH=/usr/bin:/bin", "TERM=xterm", "script",
                                   "-qfc", kind->command, "/dev/null");
    child_await_output(terminal, "ready:");
    return terminal;
}

/* The line after typing these keys, without spaces at its end. */
static const char *type(struct child *terminal, const char *keys)
{
    const char *all = scratch_printf("%s" SHOW_LINE, keys);
    assert_int_equal(write(terminal->input, all, strlen(all)), strlen(all));
    await(g_file_test(".line", G_FILE_TEST_EXISTS));
    char *line = (char *)scratch_read(".line", NULL);
    assert_int_equal(unlink(".line"), 0);
    assert_null(strstr(scratch_read(terminal->output_path, NULL), "_stopframe"));
    return g_strchomp(line);
}

static void expect_completion(struct child *terminal, const char *typed, const char *completed)
{
    assert_string_equal(type(terminal, scratch_printf("stopframe %s\t", typed)),
                        scratch_printf("stopframe %s", completed));
}

static void expect_offers(struct child *terminal, const char *typed, const char *const *words)
{
    const char *line = type(terminal, scratch_printf("stopframe %s" INSERT_ALL, typed));
    for (; *words; words++)
        assert_matches(line, scratch_printf(" %s(=| |$)", *words));
}

static void check_what_the_program_lists(const struct shell *kind)
{
    struct child *terminal = open_terminal(kind);
    expect_offers(terminal, "", help_commands());
    for (const char *const *command = help_commands(); *command; command++)
        expect_offers(terminal, scratch_printf("%s --", *command), help_long_options(*command));
    expect_offers(terminal, "report --view ", report_view_names());
    expect_offers(terminal, "report -f ", report_format_names());
    expect_offers(terminal, "top --mode ", time_mode_names);
}

static const struct completion {
    const char *typed;
    const char *completed;
} completions[] = {
    {"rec", "record"},
    {"--vers", "--version"},
    {"help doc", "help doctor"},
    {"record --spare", "record --spare-main-thread"},
    {"report --spare", "report --spare"},
    {"report --view=concu", "report --view=concurrency"},
    {"report --format spee", "report --format speedscope"},
    {"dump --format spee", "dump --format spee"},
    {"diff --table pa", "diff --table paths"},
    {"report --limit 5 o", "report --limit 5 one\\ run.rec"},
    {"report --limit o", "report --limit o"},
    {"report no", "report notes"},
    {"diff notes o", "diff notes one\\ run.rec"},
    {"record -o no", "record -o notes"},
    {"record -qo no", "record -qo notes"},
    {"record --output=no", "record --output=notes"},
    {"report --debug-dir s", "report --debug-dir symbols/"},
    {"record -d 5 -- sha256s", "record -d 5 -- sha256sum"},
    {"record --duration=5 -q sha256s", "record --duration=5 -q sha256sum"},
    {"record -F 9 -- stopframe report --vie", "record -F 9 -- stopframe report --view"},
    {"record -- cat --spare", "record -- cat --spare"},
    {"record --on-rotate sha256s", "record --on-rotate sha256sum"},
    {"top --cgroup /sys/fs/cgrou", "top --cgroup /sys/fs/cgroup/"},
    {"record cat no", "record cat notes"},
};

static void check_words_and_files(const struct shell *kind)
{
    struct child *terminal = open_terminal(kind);
    shell("touch 'one run.rec' other notes sundry; mkdir symbols");
    for (size_t index = 0; index < G_N_ELEMENTS(completions); index++) {
        const char *line =
            type(terminal, scratch_printf("stopframe %s\t", completions[index].typed));
        /* The shells differ in what they put after a whole word. */
        assert_matches(line,
                       scratch_printf("^stopframe \\Q%s\\E=?$", completions[index].completed));
    }
}

static struct child *start_named(const char *name)
{
    run("cp", "/bin/cat", name);
    struct child *idle = start(scratch_printf("./%s", name));
    assert_int_equal(write(idle->input, "ready", 5), 5);
    child_await_output(idle, "ready");
    return idle;
}

static void check_processes(const struct shell *kind)
{
    struct child *terminal = open_terminal(kind);
    const char *unique = scratch_printf("z%x", getpid());
    struct child *plain = start_named(scratch_printf("%sa: b", unique));
    start_named(scratch_printf("%s$(>hit)", unique));
    expect_offers(terminal, "record -p ", ARGUMENTS(plain->pid_text));
    assert_matches(type(terminal, "stopframe dump --pid 1," INSERT_ALL),
                   scratch_printf("\\b1,%d\\b", plain->pid));
    expect_completion(terminal, scratch_printf("top -n %sa:", unique),
                      scratch_printf("top -n %sa:\\ b", unique));
    expect_completion(terminal, scratch_printf("top -n '%sa", unique),
                      scratch_printf("top -n '%sa: b'", unique));
    expect_completion(terminal, scratch_printf("top -n %s\\$", unique),
                      scratch_printf("top -n %s\\$\\(\\>hit\\)", unique));
    assert_false(g_file_test("hit", G_FILE_TEST_EXISTS));
}

TEST(bash_offers_all_that_the_program_lists)
{
    check_what_the_program_lists(&bash);
}

TEST(zsh_offers_all_that_the_program_lists)
{
    check_what_the_program_lists(&zsh);
}

TEST(bash_completes_words_files_and_a_launched_command)
{
    check_words_and_files(&bash);
}

TEST(zsh_completes_words_files_and_a_launched_command)
{
    check_words_and_files(&zsh);
}

TEST(bash_completes_processes_and_their_names_stay_text)
{
    check_processes(&bash);
}

TEST(zsh_completes_processes_and_their_names_stay_text)
{
    check_processes(&zsh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(bash_offers_all_that_the_program_lists),
        scratch_test(zsh_offers_all_that_the_program_lists),
        scratch_test(bash_completes_words_files_and_a_launched_command),
        scratch_test(zsh_completes_words_files_and_a_launched_command),
        scratch_test(bash_completes_processes_and_their_names_stay_text),
        scratch_test(zsh_completes_processes_and_their_names_stay_text),
    };
    return run_test_group(tests);
}
