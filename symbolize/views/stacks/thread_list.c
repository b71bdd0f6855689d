#include "symbolize/views/stacks/thread_list.h"

#include <string.h>

#include "symbolize/analysis/waits/thread_set.h"

enum {
    /* Numbered names and consecutive ids are abbreviated from this many on. */
    SHORTEST_RUN = 3
};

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

static void append_ids(GString *text, const struct profile *profile, const uint32_t *threads,
                       unsigned count)
{
    for (unsigned index = 0, run; index < count; index += run) {
        uint32_t first = profile_thread(profile, threads[index])->tid;
        run = 1;
        while (index + run < count &&
               profile_thread(profile, threads[index + run])->tid == first + run)
            run++;
        run = run < SHORTEST_RUN ? 1 : run;
        g_string_append_printf(text, "%s%u", index ? ", " : " (", first);
        if (run > 1)
            g_string_append_printf(text, "-%u", first + run - 1);
    }
    g_string_append_c(text, ')');
}

char *thread_list(const struct profile *profile, const uint32_t *threads, unsigned count)
{
    GString *text = g_string_new(NULL);
    for (unsigned index = 0, run; index < count; index += run) {
        const char *name = profile_thread(profile, threads[index])->name;
        unsigned namesakes = count_alike(profile, threads + index, count - index, false);
        unsigned pool = count_alike(profile, threads + index, count - index, true);
        run = pool >= SHORTEST_RUN ? pool : namesakes;
        g_string_append_printf(text, "%s%.*s%s", index ? ", " : "",
                               (int)(run > namesakes ? thread_stem_length(name) : strlen(name)),
                               name, run > namesakes ? "*" : "");
        append_ids(text, profile, threads + index, run);
    }
    return g_string_free(text, false);
}
