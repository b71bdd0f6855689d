/* How the ranks of a parallel job differ, and which of them the others wait for. */
#include <math.h>

#include "symbolize/analysis/order.h"
#include "symbolize/analysis/ranks/clusters.h"
#include "symbolize/analysis/ranks/spread.h"
#include "symbolize/views/findings/ranks.h"
#include "symbolize/views/id_lists.h"

/* Where the ranks have less of the elapsed time in common, the reader is told. */
static const double MOST_OF_THE_TIME = 0.8;

/* clang-format off */
#define TIME_COLUMNS                                                                               \
    {"WORK", COLUMN_TIME, "work_us"},                                                              \
    {"IN MPI", COLUMN_TIME, "communication_us"},                                                   \
    {"CORE WAIT", COLUMN_TIME, "queue_us"}
#define TIME_CELLS(time) {(time).work_us}, {(time).communication_us}, {(time).core_wait_us}
/* clang-format on */

struct ranks_report {
    const struct view_request *request;
    struct document *document;
    struct job job;
    struct straggler straggler;
};

static const char *rank_text(const struct ranks_report *ranks, uint32_t row)
{
    return document_printf(ranks->document, "%u", job_rank(&ranks->job, row)->number);
}

static void add_heading(const struct ranks_report *ranks)
{
    const struct job *job = &ranks->job;
    uint64_t elapsed_us = profile_elapsed_us(job->profile);
    uint64_t common_us = job->to_unix_us - job->from_unix_us;
    document_add_text(ranks->document, BLOCK_TITLE, "Ranks: %s over %s",
                      figure_count(job_size(job)).text, figure_us(elapsed_us).text);
    add_rank_findings(ranks->request, job, &ranks->straggler);
    if (job->overlaps && job_size(job) > 1 &&
        (double)common_us < MOST_OF_THE_TIME * (double)elapsed_us)
        document_add_fact(ranks->document, "Compared", "over the %s in which all were recorded",
                          figure_us(common_us).text);
}

static void explain_no_ranks(const struct ranks_report *ranks)
{
    const struct profile *profile = ranks->job.profile;
    bool has_ranks = false;
    for (uint32_t number = 1; number < profile->processes->len; number++)
        has_ranks |= profile_process(profile, number)->rank_plus_one != 0;
    document_add_text(ranks->document, BLOCK_TITLE, "Ranks: 0");
    document_add_text(ranks->document, BLOCK_WARNING, "Nothing to show: %s.",
                      has_ranks ? "no rank has samples"
                                : "no recorded process has a rank, which an MPI launcher such as "
                                  "mpirun or srun gives it; see --view threads");
}

static void add_spread(const struct ranks_report *ranks, struct block *table, struct spread spread)
{
    const struct job *job = &ranks->job;
    const struct profile_function *function = profile_function(job->profile, spread.function);
    const char *name = spread.call ? mpi_call_name(job->profile, spread.call) : function->name;
    table_add_row(table, {spread.least_us}, {spread.total_us / MAX(job_size(job), 1)},
                  {spread.most_us}, {job_rank(job, spread.least_row)->number},
                  {job_rank(job, spread.most_row)->number},
                  {.text = rank_text(ranks, spread.most_row)}, {spread.call != 0}, {.text = name},
                  source_cell(ranks->request, spread.function), {.text = function->file},
                  {function->line}, module_cell(ranks->request, spread.function));
}

/* The threshold goes by a rank's share of the time, so that one rank in a thousand still shows. */
static void add_functions(const struct ranks_report *ranks)
{
    static const struct column columns[] = {
        {"MIN", COLUMN_TIME, "min_us"},
        {"MEAN", COLUMN_TIME, "mean_us"},
        {"MAX", COLUMN_TIME, "max_us"},
        FIELD(COUNT, "min_rank"),
        FIELD(COUNT, "max_rank"),
        {"MAX AT", COLUMN_WORD, NULL},
        FIELD(FLAG, "communication"),
        FUNCTION_COLUMNS,
        {0},
    };
    const struct view_request *request = ranks->request;
    g_autoptr(GArray) spreads = function_spreads(&ranks->job, request->selection);
    if (spreads->len > 0)
        document_add_text(ranks->document, BLOCK_TITLE, "Functions, by %s in a rank",
                          mode_title(request->selection->mode));
    struct block *table = document_add_table(ranks->document, "functions", columns);
    double rank_us = (double)ranks->document->total_us / MAX(job_size(&ranks->job), 1);
    for (unsigned index = 0; index < spreads->len && passes_limit(request, index); index++) {
        struct spread spread = g_array_index(spreads, struct spread, index);
        if ((double)spread.most_us >= request->pruning.threshold * rank_us)
            add_spread(ranks, table, spread);
    }
    add_omission(request, spreads->len - table->shapes->len, "function");
}

static void add_groups(struct ranks_report *ranks)
{
    static const struct column columns[] = {
        FIELD(COUNT, "group"),
        {"COUNT", COLUMN_COUNT, "count"},
        TIME_COLUMNS,
        {"RANKS", COLUMN_VERBATIM, "ranks"},
        {"WORKS MOST IN", COLUMN_DETAIL, "function"},
        {0},
    };
    uint32_t functions[MAX_GROUPS + 1];
    unsigned count = group_ranks(&ranks->job, ranks->straggler.row, functions);
    struct block *table = add_section(ranks->request, "Ranks that behave alike, and their means",
                                      count, "groups", columns);
    for (unsigned group = 1; group <= count; group++) {
        g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(uint32_t));
        for (uint32_t row = 1; row <= job_size(&ranks->job); row++)
            if (job_rank(&ranks->job, row)->group == group)
                g_array_append_val(numbers, job_rank(&ranks->job, row)->number);
        const char *list = document_take(ranks->document, rank_list(numbers));
        struct rank_time mean = mean_rank_time(&ranks->job, group);
        table_add_row(table, {group}, {numbers->len}, TIME_CELLS(mean), {.text = list},
                      function_cell(ranks->request, functions[group]));
    }
}

static void add_delays(const struct ranks_report *ranks)
{
    static const struct column columns[] = {
        FIELD(COUNT, "rank"),
        {"SHARE", COLUMN_FRACTION, "waited_share"},
        {"WAITED", COLUMN_TIME, "waited_us"},
        FUNCTION_COLUMNS,
        {0},
    };
    const struct view_request *request = ranks->request;
    const struct straggler *straggler = &ranks->straggler;
    uint32_t number = job_rank(&ranks->job, straggler->row)->number;
    if (straggler->row)
        document_add_text(ranks->document, BLOCK_TITLE, "What rank %u ran while the others waited",
                          number);
    struct block *table = document_add_table(ranks->document, "straggler", columns);
    for (unsigned index = 0; index < straggler->delays->len && passes_limit(request, index);
         index++) {
        struct delay delay = g_array_index(straggler->delays, struct delay, index);
        double share = delay.waited_us / straggler->waited_us;
        if (index == 0 || share >= request->pruning.threshold)
            table_add_row(table, {number}, {.real = share}, {llround(delay.waited_us)},
                          FUNCTION_CELLS(request, delay.function));
    }
    add_omission(request, straggler->delays->len - table->shapes->len, "function");
}

static void add_ranks(const struct ranks_report *ranks)
{
    static const struct column columns[] = {
        FIELD(COUNT, "rank"),
        {"RANK", COLUMN_WORD, NULL},
        TIME_COLUMNS,
        FIELD(COUNT, "group"),
        FIELD(FLAG, "straggler"),
        {"PID", COLUMN_NUMBER, "pid"},
        {"PROCESS", COLUMN_NAME, "process"},
        {"HOST", COLUMN_DETAIL, "host"},
        {0},
    };
    const struct profile *profile = ranks->job.profile;
    g_autoptr(GArray) order = g_array_remove_index(g_array_copy(ranks->job.ranks), 0);
    sort_falling(order, struct rank, whole.work_us);
    struct block *table =
        add_section(ranks->request, "Ranks, by their work", order->len, "ranks", columns);
    for (unsigned index = 0; index < order->len && passes_limit(ranks->request, index); index++) {
        const struct rank *rank = &g_array_index(order, struct rank, index);
        const struct profile_process *process = profile_process(profile, rank->process);
        table_add_row(table, {rank->number}, {.text = rank_text(ranks, rank->row)},
                      TIME_CELLS(rank->whole), {rank->group}, {rank->row == ranks->straggler.row},
                      {process->pid}, {.text = process->name},
                      {.text = profile_recording(profile, process->recording)->start.host});
    }
    add_omission(ranks->request, order->len - table->shapes->len, "rank");
}

static bool build_ranks(const struct view_request *request, GError **error G_GNUC_UNUSED)
{
    struct ranks_report ranks = {request, .document = request->document};
    job_init(&ranks.job, request->profile);
    straggler_init(&ranks.straggler, &ranks.job);
    if (job_size(&ranks.job) > 0)
        add_heading(&ranks);
    else
        explain_no_ranks(&ranks);
    add_functions(&ranks);
    add_delays(&ranks);
    add_groups(&ranks);
    add_ranks(&ranks);
    straggler_deinit(&ranks.straggler);
    job_deinit(&ranks.job);
    return true;
}

const struct view ranks_view = {
    "ranks", build_ranks, {.limit = 20}, .explains_empty = true, .ignores_mode = true};
