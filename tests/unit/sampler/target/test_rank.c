#include "rank.h"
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_comes_from_the_innermost_launcher),
    };
    return run_test_group(tests);
}
