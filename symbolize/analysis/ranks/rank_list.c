#include "symbolize/analysis/ranks/rank_list.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "lib/base/figure.h"
#include "symbolize/analysis/order.h"

enum {
    SHORTEST_RUN = 3,
    MAX_PHRASE_BYTES = 120,
};

static int compare_ranks(const void *left_pointer, const void *right_pointer)
{
    uint32_t left = *(const uint32_t *)left_pointer, right = *(const uint32_t *)right_pointer;
    return ASCENDING(left, right);
}

static void sort_and_thin(GArray *ranks)
{
    g_array_sort(ranks, compare_ranks);
    uint32_t *numbers = (uint32_t *)ranks->data;
    unsigned kept = 0;
    for (unsigned index = 0; index < ranks->len; index++)
        if (kept == 0 || numbers[index] != numbers[kept - 1])
            numbers[kept++] = numbers[index];
    g_array_set_size(ranks, kept);
}

char *rank_list(GArray *ranks)
{
    sort_and_thin(ranks);
    const uint32_t *numbers = (const uint32_t *)ranks->data;
    GString *text = g_string_new(NULL);
    for (unsigned index = 0, run; index < ranks->len; index += run) {
        run = 1;
        while (index + run < ranks->len && numbers[index + run] == numbers[index] + run)
            run++;
        run = run < SHORTEST_RUN ? 1 : run;
        g_string_append_printf(text, "%s%u", index ? ", " : "", numbers[index]);
        if (run > 1)
            g_string_append_printf(text, "-%u", numbers[index] + run - 1);
    }
    return g_string_free(text, false);
}

char *rank_phrase(GArray *ranks)
{
    g_autofree char *list = rank_list(ranks);
    if (strlen(list) <= MAX_PHRASE_BYTES)
        return g_strdup_printf("rank%s %s", ranks->len == 1 ? "" : "s", list);
    *g_strrstr_len(list, MAX_PHRASE_BYTES, ",") = '\0';
    return g_strdup_printf("ranks %s, ... (%s in all)", list, figure_count(ranks->len).text);
}
