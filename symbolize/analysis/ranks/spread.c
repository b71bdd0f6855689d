#include "symbolize/analysis/ranks/spread.h"

#include "symbolize/analysis/order.h"
#include "symbolize/analysis/sample_lists.h"

struct tabulation {
    const struct job *job;
    const struct selection *selection;
    struct spread *spreads;   /* these three by function */
    uint64_t *own_us;         /* of the current rank */
    uint32_t *ranks_in_a_row; /* how many ranks from the first on all have it */
};

static void close_function(const struct tabulation *table, uint32_t function, uint32_t row)
{
    struct spread *spread = &table->spreads[function];
    uint64_t time_us = table->own_us[function];
    table->own_us[function] = 0;
    table->ranks_in_a_row[function] += table->ranks_in_a_row[function] == row - 1;
    if (!spread->total_us || time_us < spread->least_us) {
        spread->least_us = time_us;
        spread->least_row = row;
    }
    if (time_us > spread->most_us) {
        spread->most_us = time_us;
        spread->most_row = row;
    }
    spread->total_us += time_us;
}

static void add_rank(const struct tabulation *table, uint32_t row, const struct sample_lists *lists)
{
    const struct job *job = table->job;
    g_autoptr(GArray) seen = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t number = lists->first[row]; number; number = lists->next[number]) {
        const struct profile_sample *sample = profile_sample(job->profile, number);
        uint64_t weight_us = sample_weight_us(sample, table->selection);
        if (weight_us == 0)
            continue;
        uint32_t function = charged_function(job->profile, job->calls, sample->stack);
        if (table->own_us[function] == 0)
            g_array_append_val(seen, function);
        table->own_us[function] += weight_us;
        table->spreads[function].function = function;
        table->spreads[function].call = job->calls[sample->stack].frame;
    }
    for (unsigned index = 0; index < seen->len; index++)
        close_function(table, g_array_index(seen, uint32_t, index), row);
}

GArray *function_spreads(const struct job *job, const struct selection *selection)
{
    uint32_t count = job->profile->functions->len;
    g_autofree struct spread *spreads = g_new0(struct spread, count);
    g_autofree uint64_t *own_us = g_new0(uint64_t, count);
    g_autofree uint32_t *ranks_in_a_row = g_new0(uint32_t, count);
    struct sample_lists lists;
    sample_lists_init(&lists, job->profile, job->thread_ranks);
    struct tabulation table = {job, selection, spreads, own_us, ranks_in_a_row};
    for (uint32_t row = 1; row <= job_size(job); row++)
        add_rank(&table, row, &lists);
    sample_lists_deinit(&lists);
    GArray *ranking = g_array_new(false, false, sizeof(struct spread));
    for (uint32_t function = 1; function < count; function++) {
        if (ranks_in_a_row[function] < job_size(job)) {
            spreads[function].least_us = 0;
            spreads[function].least_row = ranks_in_a_row[function] + 1;
        }
        if (spreads[function].total_us)
            g_array_append_val(ranking, spreads[function]);
    }
    sort_falling(ranking, struct spread, most_us);
    return ranking;
}
