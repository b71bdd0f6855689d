/* An MPI job in rounds that end at a barrier.
 *
 *   mpi_job balanced|uneven ROUNDS   in an uneven one, rank 2 has more to do in each round
 *   mpi_job spinning|sleeping        rank 2 hangs in that way until then, and the others wait for
 * it
 *
 * A rank that hangs makes the file "ready", and goes on when the file "stop" appears. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <sys/prctl.h>

#include "tests/targets/target.h"

enum {
    ODD_RANK = 2,
    COMMON_US = 10000,
    EXTRA_US = 60000,
    NAP_US = 100000,
    /* No rank lives longer, whatever becomes of the test and of the launcher. */
    LIFETIME_SECONDS = 300,
};

KEEP_FRAME static void relax_grid(void)
{
    burn(COMMON_US);
}

KEEP_FRAME static void refine_mesh(void)
{
    burn(EXTRA_US);
}

KEEP_FRAME static void exchange_halo(void)
{
    CHECK(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}

static void run_round(bool has_more)
{
    relax_grid();
    if (has_more)
        refine_mesh();
    exchange_halo();
}

KEEP_FRAME static void lose_the_way(bool spins)
{
    close(creat("ready", 0600));
    while (access("stop", F_OK) != 0)
        if (spins)
            spin(100000);
        else
            usleep(NAP_US);
}

int main(int argc, char **argv)
{
    int rank;
    alarm(LIFETIME_SECONDS);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    CHECK(argc > 1 && MPI_Init(&argc, &argv) == MPI_SUCCESS);
    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank) == MPI_SUCCESS);
    if (argc > 2) {
        for (long round = strtol(argv[2], NULL, 10); round > 0; round--)
            run_round(rank == ODD_RANK && strcmp(argv[1], "uneven") == 0);
    } else {
        if (rank == ODD_RANK)
            lose_the_way(strcmp(argv[1], "spinning") == 0);
        exchange_halo();
    }
    return MPI_Finalize();
}
