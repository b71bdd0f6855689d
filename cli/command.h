/* What the commands share: their entry points, exit statuses and periods. */
#pragma once

#define DEFAULT_RECORDING "stopframe.rec"

/* How often a command that samples checks for signals and keys, and flushes its output. */
enum {
    WAKE_PERIOD_US = 100000,
    /* Records can be a tenth of a second on their way, and at most one second may be lost. */
    FLUSH_PERIOD_US = 800000,
};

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
