#include "symbolize/analysis/diff/weighing.h"

#include <math.h>

#include "symbolize/analysis/diff/noise.h"
#include "symbolize/analysis/lookups.h"
#include "symbolize/analysis/order.h"

struct amount {
    double time_us;
    double sample_squares;
};

/* Of a node or a function. */
struct account {
    struct amount run_self, run_total; /* in the current run */
    struct run_sums self[SIDE_LIMIT], total[SIDE_LIMIT];
    bool in_run;
};

/* It lists the accounts that the current run has touched, so that closing a run costs no more. */
struct account_table {
    struct account *accounts;
    GArray *in_run; /* their numbers */
};

struct weigher {
    struct comparison *comparison;
    struct account_table nodes, functions;
    struct side_sums sides[SIDE_LIMIT];
};

static struct account_table account_table_create(size_t accounts)
{
    return (struct account_table){g_new0(struct account, accounts),
                                  g_array_new(false, false, sizeof(uint32_t))};
}

static void account_table_destroy(struct account_table table)
{
    g_free(table.accounts);
    g_array_unref(table.in_run);
}

static struct account *open_account(struct account_table *table, uint32_t number)
{
    struct account *account = &table->accounts[number];
    if (!account->in_run)
        g_array_append_val(table->in_run, number);
    account->in_run = true;
    return account;
}

static void add_amount(struct amount *sum, struct amount amount)
{
    sum->time_us += amount.time_us;
    sum->sample_squares += amount.sample_squares;
}

static void add_run(struct run_sums *sums, struct amount *run)
{
    sums->time_us += run->time_us;
    sums->run_squares += run->time_us * run->time_us;
    sums->sample_squares += run->sample_squares;
    *run = (struct amount){0};
}

static void close_accounts(struct account_table *table, enum side side)
{
    for (unsigned index = 0; index < table->in_run->len; index++) {
        struct account *account = &table->accounts[g_array_index(table->in_run, uint32_t, index)];
        add_run(&account->self[side], &account->run_self);
        add_run(&account->total[side], &account->run_total);
        account->in_run = false;
    }
    g_array_set_size(table->in_run, 0);
}

static void add_to_node(struct weigher *weigher, uint32_t node, struct amount amount)
{
    struct account *accounts = weigher->nodes.accounts;
    add_amount(&accounts[node].run_self, amount);
    for (; !accounts[node].in_run; node = compared_node(weigher->comparison, node)->parent)
        open_account(&weigher->nodes, node);
}

static int compare_downwards(const void *left_pointer, const void *right_pointer)
{
    uint32_t left = *(const uint32_t *)left_pointer, right = *(const uint32_t *)right_pointer;
    return DESCENDING(left, right);
}

static void finish_run(struct weigher *weigher, enum side side)
{
    g_array_sort(weigher->nodes.in_run, compare_downwards);
    for (unsigned index = 0; index < weigher->nodes.in_run->len; index++) {
        uint32_t number = g_array_index(weigher->nodes.in_run, uint32_t, index);
        const struct compared_node *node = compared_node(weigher->comparison, number);
        struct account *account = &weigher->nodes.accounts[number];
        add_amount(&account->run_total, account->run_self);
        if (number == 0)
            continue;
        add_amount(&weigher->nodes.accounts[node->parent].run_total, account->run_total);
        struct account *function = open_account(&weigher->functions, node->function);
        add_amount(&function->run_self, account->run_self);
        if (!node->recursive)
            add_amount(&function->run_total, account->run_total);
    }
    close_accounts(&weigher->nodes, side);
    close_accounts(&weigher->functions, side);
}

/* A sleeper's sample stands for each of the ticks that found it unchanged. */
static uint64_t samples_in(const struct profile *profile, const struct profile_sample *sample,
                           const struct compared_run *run, enum time_mode mode)
{
    if (!sample_measures(profile, sample, mode))
        return 0;
    uint64_t interval_us = MAX(run->recording->start.interval_ns / 1000, 1);
    return sample->state == THREAD_RUNNING ? 1 : MAX(sample->duration_us / interval_us, 1);
}

/* The samples of one recording lie together. */
static void weigh_side(struct weigher *weigher, enum side side, const uint32_t *stack_nodes)
{
    const struct comparison *comparison = weigher->comparison;
    const struct selection *selection = &comparison->selection;
    const struct profile *profile = comparison->sides[side].profile;
    struct compared_run *run = NULL;
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        uint32_t recording = thread_process(profile, sample->thread)->recording;
        if (run != compared_run(comparison, side, recording - 1))
            finish_run(weigher, side);
        run = compared_run(comparison, side, recording - 1);
        uint64_t weight_us = sample_weight_us(sample, selection);
        double error_us = run->scale * sample_error_us(profile, sample, selection);
        run->samples += samples_in(profile, sample, run, selection->mode);
        run->time_us += weight_us;
        if (weight_us)
            add_to_node(weigher, stack_nodes[sample->stack],
                        (struct amount){run->scale * weight_us, error_us * error_us});
    }
    finish_run(weigher, side);
}

static struct side_sums sum_up_side(const struct weigher *weigher, enum side side)
{
    const struct comparison *comparison = weigher->comparison;
    struct side_sums sums = {
        .runs = comparison->sides[side].runs->len,
        .whole = weigher->nodes.accounts[0].total[side],
        .tick_us = mean_tick_us(comparison->sides[side].profile) *
                   compared_run(comparison, side, 0)->scale,
    };
    g_autofree double *variances =
        whole_time_variances(comparison->sides[side].profile, &comparison->selection);
    for (unsigned index = 0; index < sums.runs; index++)
        sums.variance +=
            variances[index + 1] * pow(compared_run(comparison, side, index)->scale, 2);
    return sums;
}

void weigh_sides(struct comparison *comparison, uint32_t *const stack_nodes[SIDE_LIMIT],
                 double assumed_spread)
{
    struct weigher weigher = {
        .comparison = comparison,
        .nodes = account_table_create(comparison->nodes->len),
        .functions = account_table_create(comparison->functions->len),
    };
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        weigh_side(&weigher, side, stack_nodes[side]);
        weigher.sides[side] = sum_up_side(&weigher, side);
    }
    for (uint32_t number = 0; number < comparison->nodes->len; number++) {
        const struct account *account = &weigher.nodes.accounts[number];
        struct compared_node *node = compared_node(comparison, number);
        node->self = estimate_change(account->self, weigher.sides, assumed_spread);
        node->total = estimate_change(account->total, weigher.sides, assumed_spread);
    }
    for (uint32_t number = 1; number < comparison->functions->len; number++) {
        const struct account *account = &weigher.functions.accounts[number];
        struct compared_function *function = compared_function(comparison, number);
        function->self = estimate_change(account->self, weigher.sides, assumed_spread);
        function->total = estimate_change(account->total, weigher.sides, assumed_spread);
    }
    account_table_destroy(weigher.nodes);
    account_table_destroy(weigher.functions);
}
