#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/out_of_memory.h"
#include "lib/base/privileges.h"
#include "lib/base/version.h"

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *purpose;
    bool samples; /* otherwise it starts as ROLE_REPORTER */
} commands[] = {
    {"record", record_command, "Sample a process and write a recording", true},
    {"report", report_command, "Show what a recording holds", false},
    {"dump", dump_command, "Show every thread's stack, live or in a core file", true},
    {"top", top_command, "Watch the hottest functions and the threads, live", true},
    {"diff", diff_command, "Show what grew and what shrank between recordings", false},
    {"doctor", doctor_command, "Check that sampling would work, and what to install", true},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: stopframe COMMAND [OPTION...]\n"
          "A sampling profiler for running Linux programs.\n\n"
          "Commands:\n",
          stream);
    for (size_t index = 0; index < G_N_ELEMENTS(commands); index++)
        fprintf(stream, "  %-8s %s\n", commands[index].name, commands[index].purpose);
    fputs("\nExamples:\n"
          "  stopframe record -p 1234 -d 30s    sample a running process\n"
          "  stopframe record -- ./app input    launch a program and sample it\n"
          "  stopframe report                   show where the time went\n\n"
          "'stopframe COMMAND --help' lists a command's options, and 'stopframe --version'\n"
          "prints the version. See also stopframe(1).\n",
          stream);
}

static int run_command(int argc, char **argv)
{
    for (size_t index = 0; index < G_N_ELEMENTS(commands); index++) {
        if (!g_str_equal(commands[index].name, argv[0]))
            continue;
        g_autofree char *title = g_strconcat("stopframe ", argv[0], NULL);
        argv[0] = title;
        if (!commands[index].samples)
            privileges_limit(ROLE_REPORTER);
        return commands[index].run(argc, argv);
    }
    message("'%s' is not a command; 'stopframe --help' lists them", argv[0]);
    return STATUS_MISUSE;
}

/* Otherwise a recording could become standard error. A launched command finds them closed again. */
static void occupy_closed_streams(void)
{
    int descriptor;
    do
        descriptor = open("/dev/null", O_ACCMODE | O_CLOEXEC); /* neither readable nor writable */
    while (descriptor >= 0 && descriptor <= STDERR_FILENO);
    close(descriptor);
}

int main(int argc, char **argv)
{
    out_of_memory_exit_with(STATUS_FAILURE);
    occupy_closed_streams();
    g_autoptr(GError) error = NULL;
    if (!privileges_init(&error)) {
        message("%s", error->message);
        return STATUS_FAILURE;
    }
    if (argc < 2) {
        print_usage(stderr);
        return STATUS_MISUSE;
    }
    if (g_str_equal(argv[1], "help") && argc > 2)
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_usage(stdout);
        return STATUS_OK;
    }
    if (g_strv_contains((const char *[]){"--version", "-V", NULL}, argv[1])) {
        puts("stopframe " STOPFRAME_VERSION);
        return STATUS_OK;
    }
    return run_command(argc - 1, argv + 1);
}
