/* Ranks in words. */
#pragma once

#include <glib.h>

/* "0-2, 5" for an array of uint32_t in any order, which it sorts and rids of repeats. Free it with
 * g_free. */
char *rank_list(GArray *ranks);

/* The same after "rank" or "ranks", and cut short where it would fill lines. */
char *rank_phrase(GArray *ranks);
