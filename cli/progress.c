#include "cli/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/message.h"

#define ERASE_LINE "\r\033[K"
/* Saves the cursor, goes to a column, erases from there, writes, and restores the cursor. */
#define AT_COLUMN "\0337\033[%dG\033[K%.*s\0338"

enum {
    DEFAULT_COLUMNS = 80,
    TERMINAL_PERIOD_US = 500000,
    PLAIN_PERIOD_US = 30 * G_USEC_PER_SEC,
};

static int64_t period_us(const struct progress *progress)
{
    return progress->on_terminal ? TERMINAL_PERIOD_US : PLAIN_PERIOD_US;
}

void progress_init(struct progress *progress, bool shared, int64_t now_us)
{
    *progress = (struct progress){
        .start_us = now_us,
        .shared = shared,
        .on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
    };
    progress->next_us = now_us + period_us(progress);
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

/* Beside a launched command it keeps to the right, and leaves a prompt and the cursor alone. */
static void show_on_terminal(struct progress *progress, const char *line)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    int columns = size.ws_col ?: DEFAULT_COLUMNS, room = columns * 2 / 3;
    if (progress->shared)
        fprintf(stderr, AT_COLUMN, MAX(columns - room, 1), room, line);
    else
        fprintf(stderr, ERASE_LINE "%.*s\r", columns - 1, line);
    progress->showing = *line;
}

void progress_update(struct progress *progress, const struct profile_builder *builder,
                     int64_t now_us)
{
    if (now_us < progress->next_us)
        return;
    progress->next_us = now_us + period_us(progress);
    struct sampling_totals totals = profile_builder_totals(builder);
    int64_t seconds = (now_us - progress->start_us - progress->paused_us) / G_USEC_PER_SEC;
    g_autofree char *line =
        g_strdup_printf("recording %" PRId64 ":%02" PRId64 ", %" PRIu64 " samples, %" PRIu64
                        " thread%s, overhead %.2f%%",
                        seconds / 60, seconds % 60, totals.samples, totals.live_threads,
                        totals.live_threads == 1 ? "" : "s", 100 * totals.overhead);
    if (!progress->on_terminal)
        message("%s", line);
    else if (!is_in_background())
        show_on_terminal(progress, line);
}

void progress_clear(struct progress *progress)
{
    if (progress->showing)
        show_on_terminal(progress, "");
}
