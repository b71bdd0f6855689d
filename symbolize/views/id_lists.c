#include "symbolize/views/id_lists.h"

#include <string.h>

#include "lib/base/figure.h"
#include "symbolize/analysis/order.h"
#include "symbolize/analysis/waits/thread_set.h"

enum {
    SHORTEST_RUN = 3, /* of consecutive ids or numbered names, to be abbreviated */
    MAX_PHRASE_BYTES = 120,
};

static int compare_ranks(const void *left, const void *right)
{
    return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void sort_distinct(GArray *ranks)
{
    g_array_sort(ranks, compare_ranks);
    uint32_t *numbers = (uint32_t *)ranks->data;
    unsigned kept = 0;
    for (unsigned index = 0; index < ranks->len; index++)
        if (kept == 0 || numbers[index] != numbers[kept - 1])
            numbers[kept++] = numbers[index];
    g_array_set_size(ranks, kept);
}

static GString *append_ids(GString *text, const uint32_t *ids, unsigned count)
{
    for (unsigned index = 0, run; index < count; index += run) {
        run = 1;
        while (index + run < count && ids[index + run] == ids[index] + run)
            run++;
        run = run < SHORTEST_RUN ? 1 : run;
        g_string_append_printf(text, "%s%u", index ? ", " : "", ids[index]);
        if (run > 1)
            g_string_append_printf(text, "-%u", ids[index] + run - 1);
    }
    return text;
}

char *rank_list(GArray *ranks)
{
    sort_distinct(ranks);
    return g_string_free(append_ids(g_string_new(NULL), (void *)ranks->data, ranks->len), false);
}

char *rank_phrase(GArray *ranks)
{
    g_autofree char *list = rank_list(ranks);
    if (strlen(list) <= MAX_PHRASE_BYTES)
        return g_strdup_printf("rank%s %s", ranks->len == 1 ? "" : "s", list);
    *g_strrstr_len(list, MAX_PHRASE_BYTES, ",") = '\0';
    return g_strdup_printf("ranks %s, ... (%s in all)", list, figure_count(ranks->len).text);
}

static unsigned count_alike(const struct profile *profile, const uint32_t *threads, unsigned count,
                            bool by_stem)
{
    const char *first = profile_thread(profile, *threads)->name;
    size_t stem = thread_stem_length(first);
    unsigned alike = 1;
    for (; alike < count; alike++) {
        const char *name = profile_thread(profile, threads[alike])->name;
        if (name != first &&
            (!by_stem || thread_stem_length(name) != stem || strncmp(name, first, stem) != 0))
            break;
    }
    return alike;
}

char *thread_list(const struct profile *profile, const uint32_t *threads, unsigned count)
{
    g_autofree uint32_t *tids = g_new(uint32_t, count);
    for (unsigned index = 0; index < count; index++)
        tids[index] = profile_thread(profile, threads[index])->tid;
    GString *text = g_string_new(NULL);
    for (unsigned index = 0, run; index < count; index += run) {
        const char *name = profile_thread(profile, threads[index])->name;
        unsigned namesakes = count_alike(profile, threads + index, count - index, false);
        unsigned pool = count_alike(profile, threads + index, count - index, true);
        run = pool >= SHORTEST_RUN ? pool : namesakes;
        g_string_append_printf(text, "%s%.*s%s (", index ? ", " : "",
                               (int)(run > namesakes ? thread_stem_length(name) : strlen(name)),
                               name, run > namesakes ? "*" : "");
        g_string_append_c(append_ids(text, tids + index, run), ')');
    }
    return g_string_free(text, false);
}
