/* What the commands share: their entry points and exit statuses. */
#pragma once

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
