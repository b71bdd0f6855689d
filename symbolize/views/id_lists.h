/* Lists many ranks or threads in few words. Free the results with g_free. */
#pragma once

#include "symbolize/profile/profile.h"

/* "0-2, 5" for an array of uint32_t in any order. It sorts the array and removes repeats. */
char *rank_list(GArray *ranks);

/* The same after "rank" or "ranks", and cut short where it would fill lines. */
char *rank_phrase(GArray *ranks);

/* "main (100), worker-* (101-164, 170)", in the order given. */
char *thread_list(const struct profile *profile, const uint32_t *threads, unsigned count);
