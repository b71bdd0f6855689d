/* What `top` shows: a profile of the latest seconds of a stream of records, as lines of text.
 * Nothing here reads a file or knows of a terminal.
 *
 * Part of symbolize/output/top/. */
#pragma once

#include "lib/record/record.h"
#include "profile_loader.h"

enum top_order {
    ORDER_SELF,
    ORDER_TOTAL,
    ORDER_NAME,
    ORDER_LIMIT,
};

/* Ends with NULL. */
extern const char *const top_order_names[];

struct top_settings {
    enum time_mode mode;
    enum top_order order;
    uint32_t tid; /* the one thread to count, or 0 for all */
};

enum top_action {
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

struct top_line {
    char *text; /* printable UTF-8 */
    enum line_style style;
};

struct top_view;

struct top_view *top_view_create(uint64_t window_us, struct top_settings settings);
void top_view_destroy(struct top_view *view);

/* The stream must come from the sampler. What is shown changes only at a refresh. */
void top_view_add(struct top_view *view, const struct record *record);

/* How long the stream has lasted. */
uint64_t top_view_clock_us(const struct top_view *view);

/* Takes a new snapshot of the window, unless the view is paused. */
void top_view_refresh(struct top_view *view);

void top_view_act(struct top_view *view, enum top_action action);

/* Shows a message until the next action. */
void top_view_notify(struct top_view *view, const char *text);

/* Both are arrays of struct top_line that own their texts. A screen has at most `rows` of them. */
GArray *top_view_screen(struct top_view *view, unsigned columns, unsigned rows);

/* With at most `limit` functions and as many threads. 0 lifts either limit. */
GArray *top_view_printout(const struct top_view *view, unsigned columns, unsigned limit);
