#include "symbolize/output/top/board.h"

#include "lib/base/row_index.h"

const char *const board_order_names[] = {"self", "total", "name", NULL};

static uint32_t function_at(const struct board *board, unsigned row)
{
    const GArray *rows = board->ranking.rows;
    return row < rows->len ? g_array_index(rows, struct ranked_function, row).function : 0;
}

static void rank(struct board *board)
{
    g_clear_pointer(&board->ranking.rows, g_array_unref);
    board->ranking = rank_functions(board->snapshot, board->settings, board->callees);
    board->cursor = 0;
    for (unsigned row = 0; row < board->ranking.rows->len; row++)
        if (function_at(board, row) == board->followed)
            board->cursor = row;
}

struct board *board_create(const struct live_window *window, struct board_settings settings)
{
    struct board *board = g_new(struct board, 1);
    *board = (struct board){
        .window = window,
        .settings = settings,
        .callees = g_array_new(false, false, sizeof(uint32_t)),
    };
    board_refresh(board);
    return board;
}

void board_destroy(struct board *board)
{
    live_snapshot_destroy(board->snapshot);
    g_array_unref(board->ranking.rows);
    g_array_unref(board->callees);
    g_free(board->notice);
    g_free(board);
}

void board_refresh(struct board *board)
{
    if (board->paused)
        return;
    g_clear_pointer(&board->snapshot, live_snapshot_destroy);
    board->snapshot = live_snapshot_take(board->window);
    rank(board);
}

void board_tell(struct board *board, const char *text)
{
    g_free(board->notice);
    board->notice = g_strdup(text);
}

int board_chosen_thread(const struct board *board)
{
    const GArray *threads = board->snapshot->threads;
    for (unsigned index = 0; index < threads->len; index++)
        if (g_array_index(threads, struct snapshot_thread, index).tid == board->settings.tid)
            return (int)index;
    return -1;
}

/* All threads together come before the first and after the last. */
static void step_thread(struct board *board, int step)
{
    const GArray *threads = board->snapshot->threads;
    int stops = (int)threads->len + 1;
    int stop = (board_chosen_thread(board) + 1 + step + stops) % stops;
    board->settings.tid = stop ? g_array_index(threads, struct snapshot_thread, stop - 1).tid : 0;
}

/* At the top the cursor stays put, and elsewhere it goes with its function. */
static void move_cursor(struct board *board, int64_t distance)
{
    int64_t last = MAX(board->ranking.rows->len, 1) - 1;
    board->cursor = CLAMP(board->cursor + distance, 0, last);
    board->followed = board->cursor ? function_at(board, board->cursor) : 0;
}

static void show_callers(struct board *board)
{
    uint32_t function = function_at(board, board->cursor);
    if (function)
        rows_append(board->callees, &function);
    board->followed = 0;
}

static void go_back(struct board *board)
{
    GArray *callees = board->callees;
    if (callees->len == 0)
        return;
    board->followed = g_array_index(callees, uint32_t, callees->len - 1);
    g_array_set_size(callees, callees->len - 1);
}

static void change_subject(struct board *board, enum board_action action)
{
    struct board_settings *settings = &board->settings;
    if (action == ACTION_CALLERS)
        show_callers(board);
    else if (action == ACTION_BACK)
        go_back(board);
    else if (action == ACTION_MODE)
        settings->mode = (settings->mode + 1) % MODE_LIMIT;
    else if (action == ACTION_SORT)
        settings->order = (settings->order + 1) % ORDER_LIMIT;
    else if (action == ACTION_NEXT_THREAD || action == ACTION_PREVIOUS_THREAD)
        step_thread(board, action == ACTION_NEXT_THREAD ? 1 : -1);
    else if (action == ACTION_ALL_THREADS)
        settings->tid = 0;
    else
        return;
    rank(board);
}

void board_act(struct board *board, enum board_action action)
{
    const int64_t page = MAX(board->page_rows, 1);
    const int64_t distances[ACTION_QUIT + 1] = {
        [ACTION_UP] = -1,          [ACTION_DOWN] = 1,          [ACTION_PAGE_UP] = -page,
        [ACTION_PAGE_DOWN] = page, [ACTION_FIRST] = INT32_MIN, [ACTION_LAST] = INT32_MAX,
    };
    board_tell(board, NULL);
    if (board->shows_help || action == ACTION_HELP) {
        board->shows_help = !board->shows_help;
    } else if (action == ACTION_PAUSE) {
        board->paused = !board->paused;
        board_refresh(board);
    } else if (distances[action]) {
        move_cursor(board, distances[action]);
    } else {
        change_subject(board, action);
    }
}
