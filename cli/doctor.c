#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "cli/command.h"
#include "cli/doctor_text.h"
#include "cli/message.h"
#include "cli/target.h"

static const char usage[] = "\n-p PID[,PID...]\n-n NAME";

static const char description[] =
    "Check that sampling works on this machine, by sampling a child of stopframe's own. With -p or "
    "-n, also examine a process without stopping it: whether it may be sampled, what its modules "
    "have for unwinding and naming, and what to install.\v"
    "Exits with 0 if sampling would work, and with 1 if not.\n\n"
    "Examples:\n"
    "  stopframe doctor\n"
    "  stopframe doctor -p 1234\n"
    "  stopframe doctor -n redis-server\n\n"
    "See also stopframe-doctor(1).";

static bool none_fatal(const GArray *findings)
{
    for (unsigned index = 0; index < findings->len; index++)
        if (g_array_index(findings, struct finding, index).verdict == VERDICT_FATAL)
            return false;
    return true;
}

static bool examine_machine(void)
{
    sigset_t pipe_signal, original;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    sigprocmask(SIG_BLOCK, &pipe_signal, &original);
    g_autoptr(GArray) findings = doctor_check_machine();
    /* A request to a tracer that had just exited leaves the signal pending. */
    sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    sigprocmask(SIG_SETMASK, &original, NULL);
    doctor_print_machine(findings);
    return none_fatal(findings);
}

static bool examine_process(pid_t pid)
{
    struct process_health *health = doctor_check_process(pid);
    doctor_print_process(health);
    bool healthy = none_fatal(health->findings);
    process_health_destroy(health);
    return healthy;
}

int doctor_command(int argc, char **argv)
{
    struct target target = {0};
    struct command_line line = {.usage = usage, .description = description};
    target_add_options(&target, &line);
    g_autoptr(GArray) pids = target.pids;
    char **rest = command_line_parse(&line, argc, argv);
    if (rest)
        command_misuse("to examine '%s', put -p before an id or -n before a name", *rest);
    target_check_options(&target);
    if (!target_resolve(&target))
        return STATUS_FAILURE;

    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    bool healthy = examine_machine();
    for (unsigned index = 0; index < pids->len; index++)
        healthy &= examine_process(g_array_index(pids, pid_t, index));
    printf("\nSampling would %s.\n", healthy ? "work" : "not work");
    if (fflush(stdout) != 0 || ferror(stdout)) {
        message("cannot write to standard output: %s", g_strerror(errno));
        return STATUS_FAILURE;
    }
    return healthy ? STATUS_OK : STATUS_FAILURE;
}
