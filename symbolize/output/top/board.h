/* The inside of a board: what the user has chosen to see. */
#pragma once

#include "symbolize/output/top/ranking.h"

struct board {
    const struct live_window *window;
    struct board_settings settings;
    struct live_snapshot *snapshot;
    struct ranking ranking;
    GArray *callees;   /* as for rank_functions */
    unsigned cursor;   /* a row of the ranking */
    uint32_t followed; /* the function that the cursor stays with, or 0 */
    bool paused;
    bool shows_help;
    char *notice;
    /* As the last screen had them: */
    unsigned first_row;
    unsigned page_rows;
};

/* The index of the chosen thread in the snapshot, or -1. */
int board_chosen_thread(const struct board *board);
