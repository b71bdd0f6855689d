#include "rank.h"

#include <glib.h>
#include <string.h>

#include "sampler/target/procfs/process.h"

/* An MPI launcher can run inside a Slurm step and pass on its variables, so these come first. */
static const char *const mpi_variables[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"};

/* Negative where the variable is missing, or is not a number that a rank can be. */
static int number_in(char **variables, const char *name)
{
    const char *text = g_environ_getenv(variables, name);
    guint64 number;
    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT - 1, &number, NULL)
               ? (int)number
               : NO_RANK;
}

/* Slurm calls more things task 0: a batch script, which has no step; the shell of salloc, whose
 * step has a number near 2^32; and that of srun --pty, whose variables later steps inherit. */
static int slurm_rank(char **variables)
{
    int rank = number_in(variables, "SLURM_PROCID");
    bool in_step =
        number_in(variables, "SLURM_STEP_ID") >= 0 || number_in(variables, "SLURM_STEPID") >= 0;
    bool is_shell = g_environ_getenv(variables, "SLURM_PTY_PORT") &&
                    number_in(variables, "SLURM_STEP_NUM_TASKS") <= 1;
    return rank > 0 || (in_step && !is_shell) ? rank : NO_RANK;
}

int rank_in_environment(char **variables)
{
    for (size_t index = 0; index < G_N_ELEMENTS(mpi_variables); index++) {
        int rank = number_in(variables, mpi_variables[index]);
        if (rank != NO_RANK)
            return rank;
    }
    return slurm_rank(variables);
}

int rank_of_process(pid_t tid)
{
    size_t length = 0;
    g_autofree char *block = procfs_read(tid, "environ", &length);
    g_autoptr(GPtrArray) variables = g_ptr_array_new();
    for (size_t offset = 0; offset < length; offset += strlen(block + offset) + 1)
        g_ptr_array_add(variables, block + offset);
    g_ptr_array_add(variables, NULL);
    return rank_in_environment((char **)variables->pdata);
}
