#include "symbolize/views/catalog.h"

/* ROW(x) stands for the struct view x_view, which the file of that view defines. */
#define EACH_VIEW(ROW)                                                                             \
    ROW(summary)                                                                                   \
    ROW(functions)                                                                                 \
    ROW(tree)                                                                                      \
    ROW(callers)                                                                                   \
    ROW(modules)                                                                                   \
    ROW(threads)                                                                                   \
    ROW(processes)                                                                                 \
    ROW(lines)                                                                                     \
    ROW(waits)                                                                                     \
    ROW(stalls)                                                                                    \
    ROW(concurrency)                                                                               \
    ROW(ranks)                                                                                     \
    ROW(stacks)

#define DECLARE(name) extern const struct view name##_view;
#define ADDRESS(name) &name##_view,
EACH_VIEW(DECLARE)
const struct view *const views[] = {EACH_VIEW(ADDRESS)};

const char *const *report_view_names(void)
{
    static const char *names[G_N_ELEMENTS(views) + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(views); index++)
        names[index] = views[index]->name;
    return names;
}

const struct view *view_for_profile(const struct profile *profile, size_t index)
{
    bool has_only_cores =
        profile->core_files->len > 1 && profile->core_files->len == profile->processes->len;
    return has_only_cores && views[index] == &summary_view ? &stacks_view : views[index];
}
