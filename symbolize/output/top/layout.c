/* A board as lines of text. */
#include <inttypes.h>

#include "lib/base/brief_name.h"
#include "lib/base/columns.h"
#include "lib/base/figure.h"
#include "lib/base/printable.h"
#include "lib/base/row_index.h"
#include "symbolize/output/top/board.h"
#include "symbolize/views/views.h"

enum {
    FIGURE_COLUMNS = 25, /* before a function's name */
    MODULE_COLUMNS = 22,
    MIN_COLUMNS_FOR_MODULES = 72,
    UNLIMITED_NAME_COLUMNS = 48, /* without a limit, a longer name pushes the rest along */
    THREAD_NAME_COLUMNS = 15,
    MIN_ROWS_FOR_HEADER = 8,
    MIN_ROWS_FOR_THREADS = 14,
};

static const double HOT_SHARE = 0.2, WARM_SHARE = 0.05;

static const char *const state_names[THREAD_STATE_LIMIT + 1] = {
    "running", "runnable", "sleeping", "disk", "stopped", "ended",
};

static const char key_summary[] =
    "q quit  h help  m mode  s sort  t thread  c callers  p pause  w write";

static const char *const help_lines[] = {
    "q            quit; the target runs on",
    "m            count CPU time, wall time or waiting time",
    "s            sort by self time, total time or name",
    "t, T, a      count only the next thread, the previous one, or all",
    "Up, Down     choose a function; also k, j, PgUp, PgDn, Home and End",
    "c, Enter     show who calls the chosen function, and then who calls them",
    "b, Esc       go back",
    "p, Space     pause the display, or go on; sampling does not pause",
    "w            write all that was sampled so far, for 'stopframe report'",
    "",
    "SELF is the time in a function itself, and TOTAL includes its calls.",
    "A thread's CPU and WAIT are shares of the elapsed time.",
};

struct sheet {
    const struct board *board;
    const struct live_snapshot *snapshot;
    size_t columns; /* 0 for no limit */
    GArray *lines;
};

static void clear_line(void *line)
{
    g_free(((struct board_line *)line)->text);
}

static struct sheet start_sheet(const struct board *board, unsigned columns)
{
    GArray *lines = g_array_new(false, false, sizeof(struct board_line));
    g_array_set_clear_func(lines, clear_line);
    return (struct sheet){board, board->snapshot, columns, lines};
}

G_GNUC_PRINTF(3, 4)
static void add_line(const struct sheet *sheet, enum line_style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *text = printable(raw);
    text[text_bytes_within(text, sheet->columns ?: SIZE_MAX)] = 0;
    rows_append(sheet->lines, &(struct board_line){g_strchomp(text), style});
}

/* A name that is padded to `width`, and shortened to it if lines have a limit. Free it with g_free.
 */
static char *name_cell(const struct sheet *sheet, const char *name, size_t width)
{
    g_autofree char *whole = printable(name);
    g_autofree char *brief = text_columns(whole) > width ? brief_name(whole) : NULL;
    GString *cell = g_string_new(NULL);
    size_t used = text_append_fitted(cell, brief ?: whole, sheet->columns ? width : SIZE_MAX, "..");
    g_string_append_printf(cell, "%*s", (int)(width - MIN(used, width)), "");
    return g_string_free(cell, false);
}

static const char *name_of(const struct sheet *sheet, uint32_t function)
{
    return function ? glossary_function(sheet->snapshot->glossary, function).name : "";
}

static const struct snapshot_thread *thread_at(const struct sheet *sheet, unsigned index)
{
    return &g_array_index(sheet->snapshot->threads, struct snapshot_thread, index);
}

static struct figure share_of(uint64_t part, uint64_t whole)
{
    return part && whole ? figure_share(MIN((double)part / whole, 1)) : (struct figure){"-"};
}

static void add_header(const struct sheet *sheet)
{
    const struct live_snapshot *snapshot = sheet->snapshot;
    uint64_t seconds = snapshot->clock_us / G_USEC_PER_SEC;
    double span_us = (double)MAX(snapshot->span_us, 1);
    g_autofree char *cores =
        snapshot->quota_cores > 0 && snapshot->quota_cores < (double)snapshot->cores
            ? g_strdup_printf("quota of %.2f cores", snapshot->quota_cores)
            : g_strdup_printf("%" PRIu64 " core%s", snapshot->cores,
                              snapshot->cores == 1 ? "" : "s");
    add_line(sheet, LINE_TITLE,
             "%s  %" PRIu64 ":%02u:%02u  CPU %.0f%% (%s)  %.0f Hz  overhead %.1f%%",
             snapshot->title, seconds / 3600, (unsigned)(seconds / 60 % 60),
             (unsigned)(seconds % 60), 100 * (double)snapshot->cpu_us / span_us, cores,
             1e6 * (double)snapshot->ticks / span_us, 100 * snapshot->overhead);
    unsigned counts[THREAD_STATE_LIMIT + 1] = {0};
    for (unsigned index = 0; index < snapshot->threads->len; index++)
        counts[thread_at(sheet, index)->state]++;
    g_autoptr(GString) states = g_string_new(NULL);
    for (unsigned state = 0; state <= THREAD_STATE_LIMIT; state++)
        if (counts[state])
            g_string_append_printf(states, "%s %u %s", states->len ? "," : "", counts[state],
                                   state_names[state]);
    add_line(sheet, LINE_PLAIN, "Threads:%s", states->str);
}

static void add_subject(const struct sheet *sheet)
{
    const struct board *board = sheet->board;
    int chosen = board_chosen_thread(board);
    g_autofree char *threads =
        board->settings.tid
            ? g_strdup_printf("thread %u (%s)", board->settings.tid,
                              chosen < 0 ? "not there" : thread_at(sheet, chosen)->name)
            : g_strdup("all threads");
    add_line(sheet, LINE_PLAIN, "%s%s of %s in the last %s, %s, by %s",
             board->paused ? "PAUSED: " : "", figure_us(board->ranking.total_us).text,
             mode_title(board->settings.mode), figure_us(sheet->snapshot->span_us).text, threads,
             board_order_names[board->settings.order]);
    if (board->callees->len == 0)
        return;
    g_autoptr(GString) chain = g_string_new("Callers of ");
    for (unsigned index = 0; index < board->callees->len; index++)
        g_string_append_printf(chain, "%s%s", index ? " <- " : "",
                               name_of(sheet, g_array_index(board->callees, uint32_t, index)));
    g_autofree char *fitted = name_cell(sheet, chain->str, sheet->columns);
    add_line(sheet, LINE_TITLE, "%s", fitted);
}

/* cells are the self share, the total share, the time, the name and the module. */
static void add_function_line(const struct sheet *sheet, enum line_style style,
                              const char *const *cells)
{
    size_t columns = sheet->columns;
    bool has_modules = columns == 0 || columns >= MIN_COLUMNS_FOR_MODULES;
    size_t taken = FIGURE_COLUMNS + (has_modules ? MODULE_COLUMNS : 0);
    size_t width = columns ? columns - MIN(columns, taken) : UNLIMITED_NAME_COLUMNS;
    if (columns && columns < 2 * FIGURE_COLUMNS) {
        add_line(sheet, style, "%6s %s", cells[sheet->board->settings.order == ORDER_TOTAL],
                 cells[3]);
        return;
    }
    g_autofree char *name = name_cell(sheet, cells[3], width);
    add_line(sheet, style, "%6s  %6s  %7s  %s  %s", cells[0], cells[1], cells[2], name, cells[4]);
}

static void add_function(const struct sheet *sheet, unsigned index, bool selected)
{
    const struct board *board = sheet->board;
    struct ranked_function row = g_array_index(board->ranking.rows, struct ranked_function, index);
    struct live_function function = glossary_function(sheet->snapshot->glossary, row.function);
    uint64_t total_us = board->ranking.total_us;
    uint64_t time_us = board->settings.order == ORDER_TOTAL ? row.total_us : row.self_us;
    double share = (double)row.self_us / total_us;
    enum line_style heat = share >= HOT_SHARE ? LINE_HOT : share >= WARM_SHARE ? LINE_WARM : 0;
    add_function_line(sheet, selected ? LINE_SELECTED : heat,
                      (const char *[]){share_of(row.self_us, total_us).text,
                                       share_of(row.total_us, total_us).text,
                                       time_us ? figure_us(time_us).text : "-", function.name,
                                       function.module});
}

static const char *why_no_functions(const struct board *board)
{
    if (board->snapshot->span_us == 0)
        return "No samples yet.";
    if (board->callees->len && board->ranking.total_us)
        return "No caller was seen in this time.";
    return board->settings.mode == MODE_CPU
               ? "No CPU time was used; the wait mode shows where threads wait."
               : "No such time.";
}

static void add_functions(const struct sheet *sheet, unsigned first, unsigned count, bool cursor)
{
    const struct board *board = sheet->board;
    const char *title = board->callees->len ? "CALLER" : "FUNCTION";
    add_function_line(sheet, LINE_HEADING,
                      (const char *[]){"SELF", "TOTAL", "TIME", title, "MODULE"});
    for (unsigned row = first; row < board->ranking.rows->len && row - first < count; row++)
        add_function(sheet, row, cursor && row == board->cursor);
    if (board->ranking.rows->len == 0)
        add_line(sheet, LINE_PLAIN, "%s", why_no_functions(board));
}

static void add_thread(const struct sheet *sheet, const struct snapshot_thread *thread)
{
    uint64_t span_us = sheet->snapshot->span_us;
    bool ended = thread->state == THREAD_STATE_LIMIT;
    g_autofree char *name = name_cell(sheet, thread->name, THREAD_NAME_COLUMNS);
    g_autofree char *function = brief_name(ended ? "" : name_of(sheet, thread->function));
    const char *call = ended ? "" : thread->call;
    add_line(sheet, thread->tid == sheet->board->settings.tid ? LINE_SELECTED : LINE_PLAIN,
             "%6s  %6s  %7u  %s  %-8s  %s%s%s", share_of(thread->weight_us[MODE_CPU], span_us).text,
             share_of(thread->weight_us[MODE_WAIT], span_us).text, thread->tid, name,
             state_names[thread->state], function, *call ? ": " : "", call);
}

static void add_threads(const struct sheet *sheet, unsigned count)
{
    add_line(sheet, LINE_PLAIN, "%s", "");
    add_line(sheet, LINE_HEADING, "%6s  %6s  %7s  %-*s  %-8s  %s", "CPU", "WAIT", "TID",
             THREAD_NAME_COLUMNS, "THREAD", "STATE", "WHERE");
    unsigned end = board_chosen_thread(sheet->board) + 1, first = end - MIN(end, count);
    for (unsigned row = first; row < sheet->snapshot->threads->len && row - first < count; row++)
        add_thread(sheet, thread_at(sheet, row));
}

static void pad_to(const struct sheet *sheet, unsigned rows)
{
    while (sheet->lines->len < rows)
        add_line(sheet, LINE_PLAIN, "%s", "");
    g_array_set_size(sheet->lines, rows);
}

static void add_tables(const struct sheet *sheet, struct board *board, unsigned rows)
{
    if (rows >= MIN_ROWS_FOR_HEADER)
        add_header(sheet);
    if (rows > 2)
        add_subject(sheet);
    unsigned threads =
        rows >= MIN_ROWS_FOR_THREADS ? MIN(sheet->snapshot->threads->len, rows / 3 - 1) : 0;
    unsigned end = rows - (threads ? threads + 2 : 0);
    unsigned page = board->page_rows = end - MIN(end, sheet->lines->len + 1);
    unsigned lowest = board->cursor + 1 - MIN(board->cursor + 1, MAX(page, 1));
    unsigned highest = board->ranking.rows->len - MIN(board->ranking.rows->len, page);
    board->first_row = CLAMP(MIN(board->first_row, highest), lowest, board->cursor);
    add_functions(sheet, board->first_row, page, true);
    pad_to(sheet, end);
    if (threads)
        add_threads(sheet, threads);
}

GArray *board_screen(struct board *board, unsigned columns, unsigned rows)
{
    struct sheet sheet = start_sheet(board, MAX(columns, 1));
    unsigned body_rows = rows - (rows > 2 || (rows > 0 && board->notice));
    for (size_t index = 0; board->shows_help && index < G_N_ELEMENTS(help_lines); index++)
        add_line(&sheet, LINE_PLAIN, "%s", help_lines[index]);
    if (!board->shows_help)
        add_tables(&sheet, board, body_rows);
    pad_to(&sheet, body_rows);
    if (body_rows < rows && board->notice)
        add_line(&sheet, LINE_SELECTED, "%s", board->notice);
    else if (body_rows < rows)
        add_line(&sheet, LINE_HEADING, "%s", board->shows_help ? "Any key goes back" : key_summary);
    return sheet.lines;
}

GArray *board_printout(const struct board *board, unsigned columns, unsigned limit)
{
    struct sheet sheet = start_sheet(board, columns);
    add_header(&sheet);
    add_subject(&sheet);
    add_functions(&sheet, 0, limit ?: UINT_MAX, false);
    add_threads(&sheet, limit ?: UINT_MAX);
    return sheet.lines;
}
