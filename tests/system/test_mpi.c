/* Real jobs of Open MPI and MPICH, of four ranks, on this machine alone, and the names of their
 * files. */
#include <unistd.h>
#include <zstd.h>

#include "tests/support/observe.h"
#include "tests/support/runs.h"

#define JOB TARGET("mpi_job")

/* Ranks talk through shared memory, and keep their files in the scratch directory. */
#define MPIRUN(ranks)                                                                              \
    "env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",                         \
        "OMPI_MCA_plm=isolated", "OMPI_MCA_ras=^slurm,gridengine", "OMPI_MCA_pml=ob1",             \
        "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=sm", "OMPI_MCA_oob_tcp_if_include=lo",            \
        "PMIX_MCA_ptl_tcp_if_include=lo", "OMPI_MCA_mpi_yield_when_idle=1",                        \
        "OMPI_MCA_btl_vader_single_copy_mechanism=none",                                           \
        here("OMPI_MCA_btl_vader_backing_directory"), here("OMPI_MCA_orte_tmpdir_base"),           \
        "HWLOC_COMPONENTS=-gl,-opencl", preload(TARGET("loopback.so")), "mpirun.openmpi", "-x",    \
        "LD_PRELOAD=", "--host", "localhost", "--oversubscribe", "--bind-to", "none", ranks
#define FOUR_RANKS MPIRUN("-n"), "4"

#define MPICH_JOB TARGET("mpi_job-mpich")
#define HYDRA(...)                                                                                 \
    "env", "UCX_TLS=self,posix", "HWLOC_COMPONENTS=-gl,-opencl", preload(TARGET("loopback.so")),   \
        "mpiexec.hydra", "-launcher", "fork", "-localhost", "127.0.0.1", "-hosts", "127.0.0.1",    \
        "-genv", "LD_PRELOAD", "", __VA_ARGS__

/* Open MPI gives each rank a process group of its own, which the teardown does not know. */
#define DIES_WITH_PARENT "setpriv", "--pdeathsig", "KILL"

#define report(...)                                                                                \
    run("sh", "-c", "exec \"$0\" report --width 0 \"$@\" *.rec", STOPFRAME, __VA_ARGS__)->output

static const char *here(const char *variable)
{
    return scratch_printf("%s=%s", variable, (char *)scratch_keep(g_get_current_dir()));
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* The loader would go on without a library that is missing. */
static const char *preload(const char *library)
{
    assert_true(exists(library));
    return scratch_printf("LD_PRELOAD=%s", library);
}

static unsigned count_of(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static bool recording_holds(const char *path, const char *text)
{
    size_t length, capacity = 1 << 20;
    const char *packed = scratch_read(path, &length);
    char *records = scratch_keep(g_malloc(capacity));
    length = ZSTD_decompress(records, capacity, packed, length);
    assert_false(ZSTD_isError(length));
    return memmem(records, length, text, strlen(text)) != NULL;
}

/* Under a name that no other process has. */
static struct child *start_job(const char *manner, const char **name)
{
    *name = scratch_printf("job-%d", getpid());
    run("cp", JOB, *name);
    struct child *launcher = start(FOUR_RANKS, scratch_printf("./%s", *name), manner);
    await(exists("ready") || !is_alive(launcher->pid));
    return launcher;
}

static void end_job(struct child *launcher)
{
    write_bytes_to("stop", "", 0);
    child_expect(launcher, 0);
}

TEST(each_rank_records_itself_and_the_report_finds_the_straggler)
{
    struct child *job = run(FOUR_RANKS, DIES_WITH_PARENT, STOPFRAME, "record", EVERY_TICK, "-F",
                            "250", "--", JOB, "uneven", "20");
    assert_int_equal(count_of(job->errors, "; wrote "), 1);
    assert_contains(job->errors, " to stopframe-rank0.rec\n");
    assert_contains(job->errors, "next: stopframe report stopframe-rank*.rec\n");
    assert_true(exists("stopframe-rank3.rec"));
    const char *text = report("--view", "ranks");
    assert_matches(text, "^Straggler +rank 2 .* while it ran refine_mesh ");
    assert_matches(text, "^ +1 .* 2 +refine_mesh$");
    assert_matches(report("--view", "summary"), "^Straggler +rank 2 ");
    const char *csv = without_returns(report("--view", "ranks", "--format", "csv"));
    assert_matches(csv, ",true,MPI_Barrier,");
    assert_matches(csv, "^0,[0-9]+,[0-9]+,0,2,false,refine_mesh,");
}

TEST(a_balanced_job_under_one_recorder_has_no_straggler)
{
    run(STOPFRAME, "record", EVERY_TICK, "--", FOUR_RANKS, JOB, "balanced", "20");
    const char *text = report("--view", "ranks");
    assert_matches(text, "^Ranks: 4 ");
    assert_matches(text, "^Balance +no one rank");
}

TEST(one_recorder_on_each_node_attaches_to_its_ranks)
{
    const char *name, *path = scratch_printf("%s-0.rec", g_get_host_name());
    struct child *launcher = start_job("spinning", &name);
    struct child *recorders = start(MPIRUN("--pernode"), DIES_WITH_PARENT, STOPFRAME, "record",
                                    EVERY_TICK, "-n", name, "--all", "-o", "%h-%r.rec");
    await(read_facts(path).totals.cpu_us > 1000000 && read_facts(path).totals.ticks > 50);
    end_job(launcher);
    child_expect(recorders, 0);
    const char *text = report("--view", "ranks");
    assert_matches(text, "^Ranks: 4 ");
    assert_matches(text, "^Straggler +rank 2 .* while it ran lose_the_way ");
}

/* The others may still be on their way to the barrier. */
static bool shows_the_hang(const struct child *launcher)
{
    const char *text = run(STOPFRAME, "dump", "-p", launcher->pid_text)->output;
    return strstr(text, "look at rank 2: all others are in MPI") &&
           strstr(text, "rank 2: sleeping, in lose_the_way at mpi_job.c:") &&
           strstr(text, "ranks 0, 1, 3: in MPI_Barrier, called by exchange_halo at mpi_job.c:");
}

TEST(a_dump_of_the_launcher_points_at_the_rank_that_hangs)
{
    const char *name;
    struct child *launcher = start_job("sleeping", &name);
    await(shows_the_hang(launcher));
    run(MPIRUN("--pernode"), STOPFRAME, "dump", "-n", name, "--all", "-o", "%h.rec");
    assert_contains(report("--view", "stacks"), "look at rank 2");
    end_job(launcher);
}

TEST(each_rank_of_mpich_records_itself_and_the_report_finds_the_straggler)
{
    struct child *job = run(HYDRA("-n", "4"), DIES_WITH_PARENT, STOPFRAME, "record", EVERY_TICK,
                            "-F", "250", "--", MPICH_JOB, "uneven", "12");
    assert_int_equal(count_of(job->errors, "; wrote "), 1);
    assert_true(exists("stopframe-rank3.rec"));
    assert_matches(report("--view", "ranks"), "^Straggler +rank 2 .* while it ran refine_mesh ");
    assert_matches(report("--view", "ranks", "--format", "csv"), ",true,MPI_Barrier,");
}

TEST(a_dump_of_mpichs_launcher_points_at_the_rank_that_hangs)
{
    struct child *launcher = start(HYDRA("-n", "4"), MPICH_JOB, "sleeping");
    await(exists("ready") || !is_alive(launcher->pid));
    await(shows_the_hang(launcher));
    end_job(launcher);
}

TEST(an_attach_takes_the_rank_from_the_target_and_nothing_else_of_its_environment)
{
    struct child *target = start_target("env", "PMI_RANK=41", "SECRET=swordfish", TARGET("split"));
    struct child *dump = run("env", "PMIX_RANK=3", STOPFRAME, "dump", "-p", target->pid_text, "-o",
                             "%r %p %h 5%% 6%.rec");
    assert_string_equal(dump->errors, "");
    const char *path = scratch_printf("41 %d %s 5%% 6%%.rec", target->pid, g_get_host_name());
    assert_contains(run(STOPFRAME, "report", "--view", "stacks", path)->output,
                    "(rank 41, process ");
    assert_false(recording_holds(path, "swordfish"));
    assert_true(recording_holds(path, "split"));
}

TEST(later_ranks_print_their_errors_and_no_summary)
{
    assert_lacks(
        run("env", "PMI_RANK=1", STOPFRAME, "record", "--log", "%r.log", "--", "sleep", "0.1")
            ->errors,
        "wrote");
    assert_true(exists("stopframe-rank1.rec") && exists("1.log"));
    assert_contains(
        run_expecting(127, "env", "PMI_RANK=1", STOPFRAME, "record", "--", "./missing")->errors,
        "missing");
}

TEST(messages_say_which_rank_they_come_from)
{
    const char *speaker = scratch_printf("rank 5 on %s: ", g_get_host_name());
    const char *errors =
        run("env", "PMI_RANK=5", STOPFRAME, "record", "-d", "0.1", "--", "sleep", "1000")->errors;
    assert_contains(errors, scratch_printf("stopframe: %sthe duration is up", speaker));
    assert_int_equal(count_of(errors, speaker), count_of(errors, "\n"));
    assert_contains(run_expecting(1, "env", "PMI_RANK=0", STOPFRAME, "dump", "-p99999999")->errors,
                    "stopframe: rank 0 on ");
}

/* Returns the messages of a rank, once its log shows a sample and time after it. */
static const char *record_series(const char *rank, const char *pattern)
{
    const char *log = scratch_printf("%s.log", rank);
    write_bytes_to(log, "", 0);
    struct child *recorder =
        start("env", scratch_printf("PMI_RANK=%s", rank), STOPFRAME, "record", EVERY_TICK, "-vv",
              "--log", log, "--rotate", "1h", "-o", pattern, "--", "cat");
    await(g_regex_match_simple(": sleeping in read.* ticks, ", scratch_read(log, NULL),
                               G_REGEX_DOTALL | G_REGEX_RAW, 0));
    return child_expect(recorder, 0)->errors;
}

TEST(the_next_command_covers_the_series_of_all_ranks)
{
    record_series("1", "my job%r.rec");
    assert_contains(record_series("0", "my job%r.rec"),
                    "next: stopframe report 'my job'*-*Z-*.rec\n");
    assert_matches(
        run("sh", "-c", "exec \"$0\" report -m wall -v ranks 'my job'*-*Z-*.rec", STOPFRAME)
            ->output,
        "^Ranks: 2 ");
}

TEST(a_batch_script_is_no_rank)
{
    run("env", "SLURM_JOB_ID=7", "SLURM_PROCID=0", STOPFRAME, "record", "--", "true");
    assert_true(exists(RECORDING));
}

TEST(a_name_that_cannot_be_filled_in_is_refused_before_the_launch)
{
    assert_contains(
        run_expecting(125, STOPFRAME, "record", "-o", "%r.rec", "--", "touch", "ran")->errors,
        "%r.rec needs a rank");
    assert_contains(
        run_expecting(2, STOPFRAME, "record", "-o", "%j.rec", "--", "touch", "ran")->errors,
        "not %j");
    assert_false(exists("ran"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_rank_records_itself_and_the_report_finds_the_straggler),
        scratch_test(a_balanced_job_under_one_recorder_has_no_straggler),
        scratch_test(one_recorder_on_each_node_attaches_to_its_ranks),
        scratch_test(a_dump_of_the_launcher_points_at_the_rank_that_hangs),
        scratch_test(each_rank_of_mpich_records_itself_and_the_report_finds_the_straggler),
        scratch_test(a_dump_of_mpichs_launcher_points_at_the_rank_that_hangs),
        scratch_test(an_attach_takes_the_rank_from_the_target_and_nothing_else_of_its_environment),
        scratch_test(later_ranks_print_their_errors_and_no_summary),
        scratch_test(messages_say_which_rank_they_come_from),
        scratch_test(the_next_command_covers_the_series_of_all_ranks),
        scratch_test(a_batch_script_is_no_rank),
        scratch_test(a_name_that_cannot_be_filled_in_is_refused_before_the_launch),
    };
    return run_test_group(tests);
}
