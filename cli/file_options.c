#include "cli/file_options.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/message.h"
#include "cli/quantity.h"
#include "lib/base/clock.h"

enum {
    DEFAULT_TIMEOUT_S = 60,
    TERMINAL_PROGRESS_US = 200 * 1000,
    PLAIN_PROGRESS_US = 5 * G_USEC_PER_SEC,
};

static void clear_progress(struct file_options *options)
{
    if (options->showing_progress)
        fputs("\r\033[K", stderr);
    options->showing_progress = false;
}

static void show_download(void *context, const struct download_progress *progress)
{
    struct file_options *options = context;
    int64_t now_us = g_get_monotonic_time();
    if (progress->stage == DOWNLOAD_GOES_ON && now_us < options->next_progress_us)
        return;
    bool on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    options->next_progress_us = now_us + (on_terminal ? TERMINAL_PROGRESS_US : PLAIN_PROGRESS_US);
    clear_progress(options);
    if (progress->stage == DOWNLOAD_STARTS)
        message("asking debuginfod for %s%s",
                progress->kind == DOWNLOAD_BINARY ? "" : "the debug file of ",
                progress->module_path);
    if (progress->stage != DOWNLOAD_GOES_ON)
        return;
    g_autofree char *text =
        progress->total_bytes
            ? g_strdup_printf("%.1f of %.1f MB", progress->bytes / 1e6, progress->total_bytes / 1e6)
            : g_strdup("waiting for the server");
    options->showing_progress = on_terminal;
    if (on_terminal)
        fprintf(stderr, "  %s", text);
    else
        message_detail("%s", text);
}

void take_listed_path(const char *option, const char *path, void *list)
{
    if (!*path)
        command_misuse("%s was given no file name", option);
    const char ***paths = list;
    unsigned count = *paths ? g_strv_length((char **)*paths) : 0;
    *paths = g_renew(const char *, *paths, count + 2);
    (*paths)[count] = path;
    (*paths)[count + 1] = NULL;
}

void take_directory(const char *option, const char *path, void *list)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        command_misuse("%s needs a directory, and '%s' is not one", option, path);
    take_listed_path(option, path, list);
}

static void take_servers(const char *option, const char *given, void *place)
{
    const char *urls = given ?: g_getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        command_misuse("%s needs a server: set DEBUGINFOD_URLS, or write %s=URL", option, option);
    *(const char **)place = urls;
}

static void take_timeout(const char *option, const char *text, void *timeout_s)
{
    *(unsigned *)timeout_s = MIN((parse_duration_ns(option, text) - 1) / NS_PER_S + 1, G_MAXINT);
}

void file_options_add(struct file_options *options, struct command_line *line)
{
    struct file_search *search = &options->search;
    *search = (struct file_search){.download_timeout_s = DEFAULT_TIMEOUT_S,
                                   .show_download = show_download,
                                   .context = options};
    const struct command_option table[] = {
        {.group = 4, .heading = "Where names and lines come from:"},
        {"debug-dir", 0, "DIR", "Look for debug files here too; may repeat", .take = take_directory,
         &search->debug_directories},
        {"sysroot", 0, "DIR", "Look for the recorded machine's files under DIR first; may repeat",
         .take = take_directory, &search->sysroots},
        {"debuginfod", 0, "URLS", "Download missing debug files (default: from $DEBUGINFOD_URLS)",
         .is_value_optional = true, .take = take_servers, &search->debuginfod_urls},
        {"debuginfod-timeout", 0, "DURATION",
         "Give up when one download takes this long (default: 60s)", .take = take_timeout,
         &search->download_timeout_s},
        {0},
    };
    command_line_add(line, table);
}

void file_options_deinit(struct file_options *options)
{
    g_free((void *)options->search.binaries);
    g_free((void *)options->search.sysroots);
    g_free((void *)options->search.debug_directories);
}
