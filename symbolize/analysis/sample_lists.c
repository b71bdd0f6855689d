#include "symbolize/analysis/sample_lists.h"

void sample_lists_init(struct sample_lists *lists, const struct profile *profile,
                       const uint32_t *list_of_thread)
{
    lists->first = g_new0(uint32_t, profile->threads->len);
    lists->next = g_new0(uint32_t, profile->samples->len);
    for (uint32_t number = profile->samples->len - 1; number > 0; number--) {
        uint32_t thread = profile_sample(profile, number)->thread;
        uint32_t *first = &lists->first[list_of_thread ? list_of_thread[thread] : thread];
        lists->next[number] = *first;
        *first = number;
    }
}

void sample_lists_deinit(struct sample_lists *lists)
{
    g_free(lists->first);
    g_free(lists->next);
}
