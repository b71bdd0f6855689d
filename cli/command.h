/* What the commands share: their entry points, exit statuses and the parsing of options. */
#pragma once

#include <argp.h>
#include <stddef.h>

#define DEFAULT_RECORDING "stopframe.rec"

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILURE = 1,
    STATUS_MISUSE = 2,
    STATUS_REGRESSION = 3,
    /* With a launched command, whose own statuses pass through, as in env(1). */
    STATUS_LAUNCH_FAILURE = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* Each returns its exit status. argv[0] is "stopframe COMMAND". */
int record_command(int argc, char **argv);
int report_command(int argc, char **argv);
int dump_command(int argc, char **argv);
int top_command(int argc, char **argv);
int diff_command(int argc, char **argv);
int doctor_command(int argc, char **argv);

/* Parses a command's arguments in order, with -h and --help. Exits on misuse and after help. */
void command_parse(const struct argp *parser, int argc, char **argv, void *input);

/* Reports misuse from inside a parser, and exits. */
__attribute__((format(printf, 2, 3), noreturn)) void command_misuse(const struct argp_state *state,
                                                                    const char *format, ...);

/* The index of value among names, which ends with NULL. Anything else is misuse of the option. */
size_t command_choose(const struct argp_state *state, const char *option, const char *value,
                      const char *const *names);
