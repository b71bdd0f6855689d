/* What `top` shows: the latest seconds of a stream of records, and a board of text about them.
 * Nothing here reads a file or knows of a terminal.
 *
 * Part of symbolize/output/top/. */
#pragma once

#include "lib/record/record.h"
#include "report.h"

enum {
    LIVE_MAX_MIB = 64 /* of samples; beyond it the window is shorter than was asked for */
};

struct live_window;

struct live_window *live_window_create(uint64_t span_us);
void live_window_destroy(struct live_window *window);

/* The stream must come from the sampler. */
void live_window_add(struct live_window *window, const struct record *record);

uint64_t live_window_clock_us(const struct live_window *window);

enum board_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_LIMIT,
};

/* Ends with NULL. */
extern const char *const board_order_names[];

struct board_settings {
    enum time_mode mode;
    enum board_order order;
    uint32_t tid; /* the one thread to count, or 0 for all */
};

enum board_action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_CALLERS,
    ACTION_BACK,
    ACTION_MODE,
    ACTION_SORT,
    ACTION_NEXT_THREAD,
    ACTION_PREVIOUS_THREAD,
    ACTION_ALL_THREADS,
    ACTION_PAUSE,
    ACTION_HELP,
    /* These two are the caller's to carry out. */
    ACTION_SAVE,
    ACTION_QUIT,
};

enum line_style {
    LINE_PLAIN,
    LINE_TITLE,
    LINE_HEADING,
    LINE_WARM,
    LINE_HOT,
    LINE_SELECTED,
    LINE_STYLE_LIMIT,
};

struct board_line {
    char *text; /* printable UTF-8 */
    enum line_style style;
};

struct board;

/* window must outlive it. */
struct board *board_create(const struct live_window *window, struct board_settings settings);
void board_destroy(struct board *board);

/* Takes the window as it is now, unless the board is paused. */
void board_refresh(struct board *board);

void board_act(struct board *board, enum board_action action);

/* Shows a message until the next action. */
void board_tell(struct board *board, const char *text);

/* Both are arrays of struct board_line that own their texts. A screen has at most `rows` of them.
 */
GArray *board_screen(struct board *board, unsigned columns, unsigned rows);

/* With at most `limit` functions and as many threads. 0 lifts either limit. */
GArray *board_printout(const struct board *board, unsigned columns, unsigned limit);
