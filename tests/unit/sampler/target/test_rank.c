#include "rank.h"
#include "symbolize/views/id_lists.h"
#include "tests/support/testing.h"

static const struct {
    const char *variables;
    int rank;
} environments[] = {
    {"HOME=/", NO_RANK},
    {"OMPI_COMM_WORLD_RANK=0", 0},
    {"PMI_RANK=12", 12},
    {"PMIX_RANK=7", 7},
    {"SLURM_PROCID=0 SLURM_STEP_ID=0", 0},
    {"SLURM_PROCID=0 SLURM_STEPID=3", 0},
    {"SLURM_PROCID=5", 5},
    {"SLURM_PROCID=1 SLURM_STEP_ID=0 OMPI_COMM_WORLD_RANK=9", 9},
    {"SLURM_PROCID=1 SLURM_STEP_ID=0 PMI_RANK=8", 8},
    /* A batch script, the shells of salloc and srun --pty, and a step started from the first. */
    {"SLURM_PROCID=0 SLURM_JOB_ID=44", NO_RANK},
    {"SLURM_PROCID=0 SLURM_STEP_ID=4294967290", NO_RANK},
    {"SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=4000 SLURM_STEP_NUM_TASKS=1", NO_RANK},
    {"SLURM_PROCID=0 SLURM_STEP_ID=0 SLURM_PTY_PORT=4000 SLURM_STEP_NUM_TASKS=4", 0},
    {"PMI_RANK=", NO_RANK},
    {"PMI_RANK=-1", NO_RANK},
    {"PMI_RANK=../3", NO_RANK},
    {"PMI_RANK=2147483647", NO_RANK},
    {"PMI_RANKS=3 MY_PMI_RANK=4", NO_RANK},
    {"OMPI_COMM_WORLD_RANK=x PMIX_RANK=2", 2},
};

TEST(a_rank_comes_from_the_innermost_launcher)
{
    for (size_t index = 0; index < G_N_ELEMENTS(environments); index++) {
        g_auto(GStrv) variables = g_strsplit(environments[index].variables, " ", -1);
        if (rank_in_environment(variables) != environments[index].rank)
            fail_test("%s gave %d\n", environments[index].variables,
                      rank_in_environment(variables));
    }
}

TEST(ranks_are_listed_in_order_with_runs_as_ranges)
{
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(ranks, ((uint32_t[]){9, 2, 0, 1, 2, 5, 6}), 7);
    g_autofree char *phrase = rank_phrase(ranks);
    assert_string_equal(phrase, "ranks 0-2, 5, 6, 9");

    for (uint32_t rank = 100; rank < 2100; rank += 2)
        g_array_append_val(ranks, rank);
    g_autofree char *shortened = rank_phrase(ranks);
    assert_matches(shortened, "^ranks 0-2, .{90,120}[0-9], \\.\\.\\. \\(1,006 in all\\)$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_comes_from_the_innermost_launcher),
        cmocka_unit_test(ranks_are_listed_in_order_with_runs_as_ranges),
    };
    return run_test_group(tests);
}
