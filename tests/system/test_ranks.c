/* The arithmetic of ranks, on made-up jobs. */
#include <sys/inotify.h>
#include <unistd.h>

#include "tests/support/observe.h"
#include "tests/support/ranks.h"
#include "tests/support/runs.h"

#define SOLVE(ticks) "main;solve=" #ticks " "
#define WAIT(ticks) "main;PMPI_Barrier;progress=" #ticks
#define USUAL SOLVE(100) WAIT(200)

/* Of all recordings here, under the usual limit of descriptors. */
#define report(...)                                                                                \
    run("sh", "-c", "ulimit -n 1024 && exec \"$0\" report --width 0 \"$@\" *.rec", STOPFRAME,      \
        __VA_ARGS__)                                                                               \
        ->output
#define ranks_text() report("--view", "ranks")
#define ranks_csv(table, ...)                                                                      \
    without_returns(report("--view", "ranks", "--format", "csv", "--table", table, ##__VA_ARGS__))

static void record_job(const char *usual, const char *rank_2)
{
    for (unsigned rank = 0; rank < 4; rank++)
        record_rank(rank, rank == 2 ? rank_2 : usual);
}

TEST(each_function_has_its_least_mean_and_most_time_over_the_ranks)
{
    record_rank(0, SOLVE(20) WAIT(80));
    record_rank(1, SOLVE(10) WAIT(90));
    record_rank(2, SOLVE(60) "main;refine;__memcpy=40");
    record_rank(7, SOLVE(30) WAIT(70));
    assert_string_equal(
        ranks_csv("functions"),
        "min_us,mean_us,max_us,min_rank,max_rank,communication,function,file,line,module\n"
        "0,600000,900000,2,1,true,MPI_Barrier,,0,app\n"
        "100000,300000,600000,1,2,false,solve,,0,app\n"
        "0,100000,400000,0,2,false,refine,,0,app\n");
    assert_contains(ranks_csv("ranks"), "\n7,300000,700000,0,");
    assert_contains(report("--view", "ranks", "--format", "json"), "\"straggler\"");
}

TEST(the_straggler_is_named_with_what_it_ran_while_the_others_waited)
{
    record_job(USUAL, SOLVE(150) "main;refine=150");
    assert_string_equal(ranks_csv("straggler"),
                        "rank,waited_share,waited_us,function,file,line,module\n"
                        "2,0.75,1500000,refine,,0,app\n"
                        "2,0.25,500000,solve,,0,app\n");
    const char *finding =
        "^Straggler +rank 2 worked 3.00 s, against a median of 1.00 s; the others "
        "waited 2.00 s while it ran refine \\(75.0%\\), solve \\(25.0%\\)$";
    assert_matches(ranks_text(), finding);
    const char *summary = report("--view", "summary");
    assert_matches(summary, finding);
    assert_matches(summary,
                   "^MPI +50.0% of the time of 4 ranks is communication, and 50.0% is work$");
    assert_matches(summary, "^Hottest +50.0% of the CPU time is in MPI_Barrier, ");
    assert_matches(summary, "^Parallel +2.00 cores .* 6.00 s more went to communication$");
    const char *concurrency = report("--view", "concurrency");
    assert_matches(concurrency, "^Serial +66.7% .* in refine");
    assert_matches(concurrency, "^MPI +6.00 s more ");
    assert_contains(report("--group-by", "process", "--format", "folded"),
                    "app [rank 2, pid 1002];");
}

TEST(a_rank_that_sleeps_outside_mpi_is_a_straggler_too)
{
    record_job(SOLVE(100) "." WAIT(200), SOLVE(100) ".main;load;__read=200");
    assert_matches(ranks_text(), "^Straggler +rank 2 .* ran load \\(100.0%\\)$");
}

TEST(no_straggler_is_named_without_good_cause)
{
    static const char *const jobs[][2] = {
        {USUAL, USUAL},
        {SOLVE(1000) WAIT(100), SOLVE(1100) WAIT(0)},            /* a small difference */
        {SOLVE(4) WAIT(6), SOLVE(8) WAIT(2)},                    /* too few samples */
        {USUAL, SOLVE(100) "?" SOLVE(200) WAIT(0)},              /* it only lacked a core */
        {SOLVE(100) "?" SOLVE(200) WAIT(0), SOLVE(300) WAIT(0)}, /* nobody waited for it */
        {USUAL, SOLVE(100) "=200"},                              /* it may have been in MPI */
        {USUAL, USUAL " main;save=500"},                         /* the others had left */
        {SOLVE(300) WAIT(0), USUAL},                             /* it is the idle one */
    };
    for (size_t index = 0; index < G_N_ELEMENTS(jobs); index++) {
        record_job(jobs[index][0], jobs[index][1]);
        assert_matches(ranks_text(), "^Balance +no one rank");
        assert_lacks(report("--view", "summary"), "Straggler");
    }
}

static void record_late_rank(unsigned rank, unsigned late_ticks, const char *script)
{
    struct synthetic *recording = rank_begin(scratch_printf("rank%u.rec", rank), rank, late_ticks);
    rank_act(recording, script);
    synthetic_end(recording);
}

TEST(ranks_are_compared_by_the_wall_clock_where_all_were_recorded)
{
    record_rank(0, "main;set_up=900 main;early=100 main;late=100");
    record_late_rank(1, 900, SOLVE(100) WAIT(100));
    assert_string_equal(strchr(ranks_csv("straggler"), '\n'), "\n0,1,1000000,late,,0,app\n");
    assert_matches(ranks_text(), "^Straggler +rank 0 worked 2.00 s");
    assert_matches(ranks_text(), "^Compared +over the 2.00 s ");

    record_late_rank(1, 5000, SOLVE(100) WAIT(100));
    assert_matches(ranks_text(),
                   "^Balance +not known, as the ranks were never all recorded at once");
}

TEST(ranks_are_grouped_by_where_and_how_long_they_work)
{
    for (unsigned rank = 0; rank < 8; rank++)
        record_rank(rank, rank == 0   ? "main;gather=500 " WAIT(500)
                          : rank < 4  ? SOLVE(500) WAIT(500)
                          : rank == 4 ? SOLVE(520) WAIT(480)
                          : rank < 7  ? SOLVE(1000) WAIT(0)
                                      : SOLVE(480) WAIT(520));
    assert_string_equal(ranks_csv("groups"),
                        "group,count,work_us,communication_us,queue_us,ranks,function\n"
                        "1,1,5000000,5000000,0,0,gather\n"
                        "2,5,5000000,5000000,0,\"1-4, 7\",solve\n"
                        "3,2,10000000,0,0,\"5, 6\",solve\n");
}

TEST(every_spelling_of_a_call_is_communication_and_lookalikes_are_not)
{
    record_rank(0, "MPI_Send;a=1 PMPI_Wait;b=2 mpi_recv_;c=4 pmpi_bcast__=8 MPI_BARRIER=16 "
                   "mpi_wait_f08_=32 ompi_gather_f=64 mpi_mul=100 mpi_worker=200 compile=400");
    assert_contains(ranks_csv("ranks"), "\n0,7000000,1270000,0,");
    assert_matches(ranks_csv("functions"),
                   "(?s)true,MPI_Gather,.*MPI_Wait,.*MPI_Bcast,.*MPI_Recv,");
}

TEST(a_rank_goes_by_its_thread_that_calls_mpi_and_a_launcher_is_no_rank)
{
    struct synthetic *recording = rank_begin("node.rec", 9, 0);
    emit(recording, RECORD_PROCESS, .process = {2, 50, 1, .name = "sh", .rank_plus_one = 4});
    emit(recording, RECORD_PROCESS, .process = {3, 51, 2, .name = "solver", .rank_plus_one = 4});
    emit(recording, RECORD_THREAD, .thread = {2, 2, 50, "sh"});
    emit(recording, RECORD_THREAD, .thread = {3, 3, 51, "progress"});
    emit(recording, RECORD_THREAD, .thread = {4, 3, 52, "solver"});
    for (uint64_t thread = 2; thread <= 4; thread++) {
        uint64_t stack = synthetic_stack(recording, thread == 4 ? "main;MPI_Recv" : "main;idle");
        emit(recording, RECORD_SAMPLE, .sample = {thread, THREAD_SLEEPING, stack});
    }
    rank_act(recording, "main;forward=10");
    synthetic_end(recording);
    assert_string_equal(strchr(ranks_csv("ranks"), '\n'),
                        "\n3,0,100000,0,1,false,51,solver,node4\n");
}

TEST(a_recording_without_ranks_says_so)
{
    record_run("plain.rec", "main;solve=10");
    assert_contains(ranks_text(), "no recorded process has a rank");
    assert_lacks(report("--view", "summary"), "MPI");
}

/* The last moment has the stack, which for all but rank 2 is somewhere else inside MPI each time.
 */
static const char *stacks_of_hang(const char *rank_2, const char *format)
{
    for (unsigned rank = 0; rank < 6; rank++) {
        struct synthetic *recording = rank_begin(scratch_printf("rank%u.rec", rank), rank, 0);
        const char *waiting =
            scratch_printf("%smain;exchange;PMPI_Barrier;poll_%u=3", rank % 2 ? "." : "", rank);
        rank_act(recording, rank == 2 ? rank_2 : waiting);
        synthetic_end(recording);
    }
    return report("--view", "stacks", "--format", format);
}

TEST(stacks_under_one_mpi_call_are_merged_and_the_odd_rank_comes_first)
{
    const char *text = stacks_of_hang(".main;stuck=3", "text");
    assert_contains(text, "look at rank 2: all others are in MPI.");
    assert_matches(
        text, "rank 2: waiting, in stuck\n +ranks 0, 1, 3-5: in MPI_Barrier, called by exchange$");
    assert_matches(text, "(?s)^1 thread of rank 2 .*^5 threads of ranks 0, 1, 3-5 in MPI_Barrier$");
    assert_lacks(text, "poll_");

    assert_contains(stacks_of_hang("main;MPI_Recv;poll=3", "text"),
                    "look at rank 2: all others are in one MPI call.");
    assert_lacks(stacks_of_hang("main;exchange;PMPI_Barrier=3", "text"), "look at");
    const char *csv = without_returns(stacks_of_hang("main;stuck=3", "csv"));
    assert_matches(csv, "^1,node1,1002,.*,running,.*,whole,2,,,0,,$");
    assert_matches(csv, "^2,node0,1001,.*,sleeping,.*,whole,1,MPI_Barrier,,0,,$");
}

TEST(a_thousand_recordings_merge_and_one_straggler_stands_out)
{
    for (unsigned rank = 0; rank < 1100; rank++)
        record_rank(rank, rank == 777 ? SOLVE(5) "main;refine=25" : SOLVE(5) WAIT(25));
    const char *text = ranks_text();
    assert_matches(text, "^Straggler +rank 777 .* ran refine ");
    assert_matches(text, "^1,099 .* 0-776, 778-1099 ");
}

/* The folder is watched too, because inotify joins equal events that follow each other. */
static unsigned count_openings(const char *folder, const char *path, const char *view)
{
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int watch = inotify_add_watch(watcher, path, IN_OPEN);
    assert_true(watch >= 0 && inotify_add_watch(watcher, folder, IN_OPEN) >= 0);
    assert_contains(report("--view", view), "split.c");
    unsigned openings = 0;
    _Alignas(struct inotify_event) char events[4096];
    for (ssize_t bytes; (bytes = read(watcher, events, sizeof events)) > 0;)
        for (const char *next = events; next < events + bytes;) {
            const struct inotify_event *event = (const void *)next;
            openings += event->wd == watch;
            next += sizeof *event + event->len;
        }
    close(watcher);
    return openings;
}

TEST(a_binary_that_a_thousand_recordings_share_is_opened_once)
{
    run("install", "-D", TARGET("split"), "bin/split");
    struct child *recorder = attach(start_target("bin/split"), EVERY_TICK);
    await_stops(5);
    end_recorder(recorder);
    size_t length;
    const char *bytes = scratch_read(RECORDING, &length);
    for (unsigned copy = 1; copy < 1000; copy++)
        write_bytes_to(scratch_printf("copy%u.rec", copy), bytes, length);
    assert_int_equal(count_openings("bin", "bin/split", "functions"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_function_has_its_least_mean_and_most_time_over_the_ranks),
        scratch_test(the_straggler_is_named_with_what_it_ran_while_the_others_waited),
        scratch_test(a_rank_that_sleeps_outside_mpi_is_a_straggler_too),
        scratch_test(no_straggler_is_named_without_good_cause),
        scratch_test(ranks_are_compared_by_the_wall_clock_where_all_were_recorded),
        scratch_test(ranks_are_grouped_by_where_and_how_long_they_work),
        scratch_test(every_spelling_of_a_call_is_communication_and_lookalikes_are_not),
        scratch_test(a_rank_goes_by_its_thread_that_calls_mpi_and_a_launcher_is_no_rank),
        scratch_test(a_recording_without_ranks_says_so),
        scratch_test(stacks_under_one_mpi_call_are_merged_and_the_odd_rank_comes_first),
        scratch_test(a_thousand_recordings_merge_and_one_straggler_stands_out),
        scratch_test(a_binary_that_a_thousand_recordings_share_is_opened_once),
    };
    return run_test_group(tests);
}
