/* `stopframe top`: its options, and the loop that joins the sampler, the view and the terminal. */
#include <poll.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/message.h"
#include "cli/output.h"
#include "cli/output_name.h"
#include "cli/quantity.h"
#include "cli/record_summary.h"
#include "cli/sampling_options.h"
#include "cli/target.h"
#include "cli/top/saver.h"
#include "cli/top/screen.h"
#include "top_view.h"

#define STACKS_ARE_MISSING "stacks are missing, because "

enum {
    MIN_PERIOD_US = 100000,
    FIRST_DRAWING_US = 200000,
    /* At the end, less than this part of an interval is not worth another snapshot. */
    INTERVAL_PARTS = 4,
};

struct top_options {
    struct target target;
    struct sampler_options sampler; /* without the pids */
    struct top_settings settings;
    uint64_t window_us;
    uint64_t interval_us;
    unsigned count; /* of refreshes; 0 for no limit */
    int limit;      /* of rows in a plain snapshot; 0 for all */
    bool batch;
    const char *output; /* or NULL */
};

struct watch {
    const struct top_options *options;
    struct top_view *view;
    struct sampler *sampler;
    struct recording_writer *writer; /* with -o */
    struct saver *saver;             /* without it, on a terminal */
    GError *saver_failure;
    GError *failure;
    char *last_save; /* how it went */
    bool on_screen;
    bool needs_redraw;
    bool ending;
    bool told_of_obstacle;
    bool told_of_lost_access;
    unsigned snapshots;
    uint64_t snapshot_us; /* by the recording's clock, as is the next */
    uint64_t flush_us;
    uint64_t unrepaired_calls;
};

static const char usage[] = TARGET_USAGE;

static const char description[] =
    "Watch the hottest functions and the threads of a running process. Press h for the keys, and q "
    "to quit. Without a terminal, plain snapshots are printed.\v"
    "Examples:\n"
    "  stopframe top -n redis-server\n"
    "  stopframe top -p 1234 --mode wait\n"
    "  stopframe top -p 1234 -i 1m -w 1m >> hot.log\n\n"
    "See also stopframe-top(1).";

static void take_period(const char *option, const char *text, void *place)
{
    uint64_t *period_us = place;
    *period_us = parse_duration_ns(option, text) / 1000;
    if (*period_us < MIN_PERIOD_US)
        command_misuse("%s must be at least %d ms", option, MIN_PERIOD_US / 1000);
}

static void check_combination(const struct top_options *options)
{
    if (!target_check_options(&options->target))
        command_misuse("say what to watch: -p PID, -n NAME or --cgroup GROUP");
    if (!options->output)
        return;
    output_name_check(options->output);
    if (g_str_equal(options->output, "-"))
        command_misuse("--output needs a file name, as standard output has the display");
}

static void add_options(struct command_line *line, struct top_options *options)
{
    struct top_settings *settings = &options->settings;
    const struct command_option table[] = {
        {.group = 4, .heading = "What to show, and where:"},
        {"batch", 'b', NULL, "Print plain snapshots, even on a terminal", .flag = &options->batch},
        {"count", 'c', "N", "End after this many snapshots", .positive = &options->count},
        {"interval", 'i', "DURATION", "Time between snapshots (default 1s)", .take = take_period,
         &options->interval_us},
        {"window", 'w', "DURATION", "How far back a snapshot looks (default 10s)",
         .take = take_period, &options->window_us},
        {"mode", 'm', "MODE", "cpu (default), wall or wait", .choice = &settings->mode,
         time_mode_names},
        {"sort", 0, "ORDER", "self (default), total or name", .choice = &settings->order,
         top_order_names},
        {"thread", 0, "TID", "Count only this thread", .positive = &settings->tid},
        {"limit", 0, "N", "Rows in each table of a plain snapshot (default 10; 0 for all)",
         .count = &options->limit},
        {"output", 'o', "FILE",
         "Also record to this file, from the start; %r is the MPI rank, %h the host, %p the PID",
         .take = output_name_take, &options->output},
        {0},
    };
    command_line_add(line, table);
    target_add_sampling_options(&options->target, line);
    add_sampling_options(line, &options->sampler);
}

/* Exits on misuse. The caller ends with target_deinit. */
static void parse(struct top_options *options, int argc, char **argv)
{
    *options = (struct top_options){
        .window_us = 10 * G_USEC_PER_SEC, .interval_us = G_USEC_PER_SEC, .limit = 10};
    struct command_line line = {.usage = usage, .description = description};
    add_options(&line, options);
    char **rest = command_line_parse(&line, argc, argv);
    if (rest)
        command_misuse("top watches a running process; give -p PID or -n NAME, not '%s'", *rest);
    check_combination(options);
}

static void accept_record(void *context, const struct record *record)
{
    struct watch *watch = context;
    top_view_add(watch->view, record);
    if (watch->writer)
        recording_writer_add(watch->writer, record);
    if (watch->saver)
        saver_add(watch->saver, record);
    if (record->type == RECORD_COST)
        watch->unrepaired_calls += record->cost.unrepaired_calls;
}

static void end(struct watch *watch)
{
    watch->ending = true;
    sampler_request_end(watch->sampler);
}

static void notify(struct watch *watch, const char *text)
{
    top_view_notify(watch->view, text);
    watch->needs_redraw = true;
}

static void flush(struct watch *watch)
{
    watch->flush_us = top_view_clock_us(watch->view);
    if (watch->writer && !watch->failure && !recording_writer_flush(watch->writer, &watch->failure))
        end(watch);
}

/* A reader that has seen enough, such as head, is no failure. */
static void print_snapshot(struct watch *watch)
{
    unsigned columns = output_style(&(struct output){.stream = stdout}).columns;
    g_autoptr(GArray) lines = top_view_printout(watch->view, columns, watch->options->limit);
    for (unsigned row = 0; row < lines->len; row++)
        puts(g_array_index(lines, struct top_line, row).text);
    putchar('\n');
    if (fflush(stdout) == 0 && !ferror(stdout))
        return;
    if (errno != EPIPE && !watch->failure)
        failure_set(&watch->failure, errno, "cannot write to standard output");
    end(watch);
}

static void take_snapshot_if_due(struct watch *watch)
{
    uint64_t clock_us = top_view_clock_us(watch->view);
    uint64_t interval_us = watch->options->interval_us;
    bool due = clock_us / interval_us > watch->snapshot_us / interval_us;
    bool first = watch->on_screen && watch->snapshot_us == 0 && clock_us >= FIRST_DRAWING_US;
    if (watch->ending || !(due || first))
        return;
    watch->snapshot_us = clock_us;
    top_view_refresh(watch->view);
    watch->needs_redraw = true;
    if (!watch->on_screen)
        print_snapshot(watch);
    if (due && ++watch->snapshots == watch->options->count)
        end(watch);
}

static void save(struct watch *watch)
{
    if (watch->saver) {
        saver_begin(watch->saver);
        notify(watch, "writing " DEFAULT_RECORDING "...");
    } else if (watch->writer) {
        flush(watch);
        g_autofree char *text = g_strdup_printf("%s has everything so far", watch->options->output);
        notify(watch, text);
    } else {
        notify(watch, watch->saver_failure->message);
    }
}

static void update_screen(struct watch *watch)
{
    for (enum top_action action;
         !watch->ending && screen_read_key(&action, &watch->needs_redraw);) {
        top_view_act(watch->view, action);
        watch->needs_redraw = true;
        if (action == ACTION_SAVE)
            save(watch);
        else if (action == ACTION_QUIT)
            end(watch);
    }
    char *outcome = watch->saver ? saver_outcome(watch->saver) : NULL;
    if (outcome) {
        g_free(watch->last_save);
        notify(watch, watch->last_save = outcome);
    }
    if (watch->needs_redraw)
        screen_draw(watch->view);
    watch->needs_redraw = false;
}

/* Warns once, and again only if the subject has been NULL in between. */
static void warn(struct watch *watch, bool *told, const char *start, const char *subject)
{
    bool is_news = subject && !*told;
    *told = subject != NULL;
    if (!is_news)
        return;
    g_autofree char *text = g_strconcat(start, subject, NULL);
    if (watch->on_screen)
        notify(watch, text);
    else
        message("%s", text);
}

static void warn_of_trouble(struct watch *watch)
{
    const struct sampler_status *status = sampler_status(watch->sampler);
    warn(watch, &watch->told_of_obstacle, "waiting for ", status->obstacle);
    warn(watch, &watch->told_of_lost_access, STACKS_ARE_MISSING, status->lost_access);
}

static void take_step(struct watch *watch)
{
    bool reads_keys = watch->on_screen && !watch->ending;
    struct pollfd sources[] = {
        {.fd = sampler_descriptor(watch->sampler), .events = POLLIN},
        {.fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN},
    };
    poll(sources, G_N_ELEMENTS(sources), WAKE_PERIOD_US / 1000);
    sampler_pump(watch->sampler, 0);
    /* Under nohup a terminal goes away without a signal. */
    if (interruption_signal() || sources[1].revents & (POLLHUP | POLLERR))
        end(watch);
    if (top_view_clock_us(watch->view) >= watch->flush_us + FLUSH_PERIOD_US)
        flush(watch);
    take_snapshot_if_due(watch);
    warn_of_trouble(watch);
    if (reads_keys && !watch->ending)
        update_screen(watch);
}

/* If the run ends without the user asking, the last state is printed so that it can be read. */
static void print_last_snapshot(struct watch *watch)
{
    uint64_t unseen_us = top_view_clock_us(watch->view) - watch->snapshot_us;
    bool is_news =
        watch->snapshots == 0 || unseen_us >= watch->options->interval_us / INTERVAL_PARTS;
    if (watch->on_screen ? !watch->ending : is_news && (!watch->ending || watch->snapshots == 0)) {
        top_view_refresh(watch->view);
        print_snapshot(watch);
    }
}

static void run(struct watch *watch)
{
    g_autoptr(GError) error = NULL;
    if (watch->on_screen && !screen_open(&error)) {
        message("%s; printing snapshots instead", error->message);
        watch->on_screen = false;
    }
    const struct sampler_status *status = sampler_status(watch->sampler);
    while (!status->finished)
        take_step(watch);
    if (watch->on_screen)
        screen_close();
    flush(watch);
    print_last_snapshot(watch);
    if (watch->on_screen && status->lost_access)
        message(STACKS_ARE_MISSING "%s", status->lost_access);
    if (status->end_reason == END_TARGET_EXITED)
        message("the target has exited");
    record_summary_warn_of_shortfall(
        &status->shortfall,
        &(struct sampling_totals){.cost.unrepaired_calls = watch->unrepaired_calls}, "");
    if (status->failure && !watch->failure)
        watch->failure = g_error_copy(status->failure);
}

static void conclude_saving(struct watch *watch)
{
    g_autofree char *outcome = watch->saver ? saver_destroy(watch->saver) : NULL;
    if (outcome || watch->last_save)
        message("%s", outcome ?: watch->last_save);
    if (watch->writer && !watch->failure)
        message("wrote %.1f s to %s", (double)top_view_clock_us(watch->view) / 1e6,
                watch->options->output);
    g_free(watch->last_save);
    g_clear_error(&watch->saver_failure);
}

static void watch_target(struct watch *watch)
{
    const struct top_options *options = watch->options;
    interruption_defer(&(sigset_t){0});
    if (watch->on_screen && !watch->writer)
        watch->saver = saver_create(DEFAULT_RECORDING, &watch->saver_failure);
    watch->view = top_view_create(options->window_us, options->settings);
    watch->sampler = sampler_start(&options->sampler, (struct record_sink){accept_record, watch},
                                   &watch->failure);
    interruption_listen();
    if (watch->sampler)
        run(watch);
    g_clear_pointer(&watch->sampler, sampler_destroy);
    conclude_saving(watch);
    top_view_destroy(watch->view);
}

int top_command(int argc, char **argv)
{
    struct top_options options;
    parse(&options, argc, argv);
    struct watch watch = {
        .options = &options,
        .on_screen = !options.batch && screen_is_there(),
        .needs_redraw = true,
    };
    bool is_chosen = target_choose(&options.target, &options.sampler);
    if (is_chosen && sampler_check(&options.sampler, &watch.failure) &&
        output_name_fill(&options.output, &options.sampler, &watch.failure) && options.output)
        watch.writer = recording_writer_create(options.output, &watch.failure);
    if (is_chosen && !watch.failure)
        watch_target(&watch);
    g_autoptr(GError) failure = watch.failure;
    if (failure)
        message("%s", failure->message);
    recording_writer_destroy(watch.writer);
    target_deinit(&options.target);
    return is_chosen && !failure ? STATUS_OK : STATUS_FAILURE;
}
