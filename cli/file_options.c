#include "cli/file_options.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/message.h"
#include "cli/quantity.h"

#define NS_PER_SECOND INT64_C(1000000000)

enum {
    OPTION_DEBUG_DIRECTORY = 512,
    OPTION_SYSROOT,
    OPTION_DEBUGINFOD,
    OPTION_DEBUGINFOD_TIMEOUT,
};

enum {
    DEFAULT_TIMEOUT_S = 60,
    TERMINAL_PROGRESS_US = 200 * 1000,
    PLAIN_PROGRESS_US = 5 * G_USEC_PER_SEC,
};

static const struct argp_option option_table[] = {
    {NULL, 0, NULL, 0, "Where names and lines come from:", 4},
    {"debug-dir", OPTION_DEBUG_DIRECTORY, "DIR", 0, "Look for debug files here too; may repeat", 0},
    {"sysroot", OPTION_SYSROOT, "DIR", 0,
     "Look for the recorded machine's files under DIR first; may repeat", 0},
    {"debuginfod", OPTION_DEBUGINFOD, "URLS", OPTION_ARG_OPTIONAL,
     "Download missing debug files (default: from $DEBUGINFOD_URLS)", 0},
    {"debuginfod-timeout", OPTION_DEBUGINFOD_TIMEOUT, "DURATION", 0,
     "Give up when one download takes this long (default: 60s)", 0},
    {0},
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
        message("asking debuginfod for the debug file of %s", progress->module_path);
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

void add_directory(const struct argp_state *state, const char *option, GPtrArray *list, char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        command_misuse(state, "%s needs a directory, and '%s' is not one", option, path);
    g_ptr_array_add(list, path);
}

static const char *choose_servers(const struct argp_state *state, const char *given)
{
    const char *urls = given ?: g_getenv("DEBUGINFOD_URLS");
    if (!urls || !urls[strspn(urls, " ")])
        command_misuse(state, "--debuginfod needs a server: set DEBUGINFOD_URLS, or write "
                              "--debuginfod=URL");
    return urls;
}

static unsigned parse_timeout_s(const struct argp_state *state, const char *text)
{
    int64_t timeout_ns = parse_duration_ns(state, "--debuginfod-timeout", text);
    return MIN((timeout_ns - 1) / NS_PER_SECOND + 1, G_MAXINT);
}

static const char *const *end_list(GPtrArray *list)
{
    g_ptr_array_add(list, NULL);
    return (const char *const *)list->pdata;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct file_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        *options = (struct file_options){
            .search = {.download_timeout_s = DEFAULT_TIMEOUT_S,
                       .show_download = show_download,
                       .context = options},
            .sysroots = g_ptr_array_new(),
            .debug_directories = g_ptr_array_new(),
        };
        return 0;
    case OPTION_DEBUG_DIRECTORY:
        add_directory(state, "--debug-dir", options->debug_directories, value);
        return 0;
    case OPTION_SYSROOT:
        add_directory(state, "--sysroot", options->sysroots, value);
        return 0;
    case OPTION_DEBUGINFOD:
        options->search.debuginfod_urls = choose_servers(state, value);
        return 0;
    case OPTION_DEBUGINFOD_TIMEOUT:
        options->search.download_timeout_s = parse_timeout_s(state, value);
        return 0;
    case ARGP_KEY_END:
        options->search.sysroots = end_list(options->sysroots);
        options->search.debug_directories = end_list(options->debug_directories);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp file_options_parser = {.options = option_table, .parser = parse_option};

void file_options_deinit(struct file_options *options)
{
    g_ptr_array_unref(options->sysroots);
    g_ptr_array_unref(options->debug_directories);
}
