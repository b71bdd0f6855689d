/* The terminal, taken over through ncurses. There is one, so its state is the process's. */
#pragma once

#include "top_view.h"

/* Whether standard input and output are both terminals. */
bool screen_is_there(void);

/* Fails, and leaves the terminal as it was, if its type is unknown or cannot move the cursor. */
bool screen_open(GError **error);

/* Puts the terminal back as it was. */
void screen_close(void);

/* The same for a process that has to exit at once, whether or not the screen is open. */
void screen_abandon(void);

void screen_draw(struct top_view *view);

/* Takes the next key without waiting. False if there is none. A resize is no key, but sets
 * *resized. */
bool screen_read_key(enum top_action *action, bool *resized);
