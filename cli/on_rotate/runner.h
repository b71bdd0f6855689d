/* The process that runs the command of --on-rotate. The recorder forks it before it changes
 * anything that a command would inherit, so no command can delay the recorder. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct on_rotate_options {
    char **command;     /* NULL if there is none */
    int64_t slow_ns;    /* one that takes longer is reported */
    int64_t timeout_ns; /* and then one is ended */
};

/* The recorder sends the path of each file as a packet, with its zero byte. The runner answers with
 * these, cut after the text. */
struct runner_report {
    enum runner_news {
        RUNNER_IS_DONE, /* with the file at this path */
        RUNNER_WARNS,
    } news;
    char text[2 * PATH_MAX];
};

/* Call it in a freshly forked child. It exits when the recorder has no more files, and all commands
 * have ended. If the recorder has exited, it prints its warnings itself, and heeds SIGTERM. */
G_GNUC_NORETURN void runner_main(const struct on_rotate_options *options, pid_t recorder,
                                 int socket);
