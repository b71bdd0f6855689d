/* The view `concurrency`, on made-up recordings and on a real OpenMP program. */
#include <string.h>

#include "profile_loader.h"
#include "slice.h"
#include "symbolize/profile/profile.h"
#include "tests/support/observe.h"
#include "tests/support/synthetic.h"

#define view(...) run(STOPFRAME, "report", "-v", "concurrency", ##__VA_ARGS__)->output
#define rows(table, ...) (strchr(view("-f", "csv", "--table", table, ##__VA_ARGS__), '\n') + 1)

enum {
    TICK_US = 100000,
    CORE_WAIT_US = 60000,
};

static struct synthetic *begin(const char *path, unsigned cores, unsigned workers)
{
    struct synthetic *recording = synthetic_begin(path);
    emit(recording, RECORD_PROCESS, .process = {1, 100, .cores = cores, .name = "app"});
    for (unsigned index = 0; index < workers; index++)
        synthetic_thread(recording, scratch_printf("worker-%u", index));
    return recording;
}

static uint64_t stack_for(struct synthetic *recording, char letter)
{
    if (letter != '~')
        return synthetic_stack(recording, letter == 's'   ? "main;serial"
                                          : letter == '.' ? "main;wait"
                                                          : "main;parallel");
    uint64_t caller = synthetic_stack(recording, "main");
    uint64_t runtime = emit(recording, RECORD_MODULE, .module = {.path = "/nowhere/libgomp.so.1"});
    return synthetic_frame(recording, caller,
                           emit(recording, RECORD_LOCATION, .location = {runtime, 0, 0x100}));
}

/* A text for each thread, with a letter for each tick: s and p run `serial` and `parallel`, q runs
 * `parallel` but waits for a core for part of the tick, ~ spins and . sleeps. */
static void play(struct synthetic *recording, const char *const *scripts)
{
    for (size_t tick = 0; scripts[0][tick]; tick++) {
        for (int closing = 0; closing <= 1; closing++) {
            for (uint64_t index = 0; scripts[index]; index++) {
                char letter = scripts[index][tick];
                uint64_t stack = stack_for(recording, letter);
                uint64_t core_wait_us = closing && letter == 'q' ? CORE_WAIT_US : 0;
                uint64_t cpu_us = closing && letter != '.' ? TICK_US - core_wait_us : 0;
                emit(recording, RECORD_SAMPLE,
                     .sample = {index + 1, letter == '.' ? THREAD_SLEEPING : THREAD_RUNNING, stack,
                                cpu_us, core_wait_us});
            }
            if (!closing)
                synthetic_tick(recording, TICK_US);
        }
    }
    synthetic_end(recording);
}

static void record_phases(void)
{
    play(begin(RECORDING, 4, 3), ARGUMENTS("ssssppppp.", "~~..ppppp.", "....pppp..", "....pppp.."));
}

TEST(the_histogram_counts_threads_at_work_and_not_those_that_spin)
{
    record_phases();
    assert_string_equal(view("-f", "csv"), "threads,elapsed_share,elapsed_us,cpu_us,queue_us\r\n"
                                           "0,0.1,100000,0,0\r\n"
                                           "1,0.4,400000,400000,0\r\n"
                                           "2,0.1,100000,200000,0\r\n"
                                           "3,0,0,0,0\r\n"
                                           "4,0.4,400000,1600000,0\r\n");
    assert_string_equal(view("-f", "csv", "--table", "totals"),
                        "elapsed_us,cores,threads,mean_cores,serial_share,work_us,spin_us,queue_us,"
                        "allowed_cores\r\n"
                        "1000000,4,4,2.2,0.4,2200000,200000,0,4\r\n");
    const char *text = view();
    assert_matches(text, "^Concurrency: 2.20 of 4 cores at work over 1.00 s, in 4 threads$");
    assert_matches(text, "^Serial +40.0% .* in serial < main$");
    assert_matches(text, "^Spinning +200 ms ");
    assert_matches(text, "^4 = cores +40.0% +400 ms +4.00 +0.00 +#{10}$");
}

TEST(functions_are_ranked_by_the_elapsed_time_that_they_cost)
{
    record_phases();
    assert_string_equal(view("-f", "csv", "--table", "functions"),
                        "cost_share,cost_us,serial_us,function,file,line,module\r\n"
                        "0.3,300000,400000,serial,,0,app\r\n"
                        "0.05,50000,0,parallel,,0,app\r\n");
    assert_contains(view("-n", "1"), "1 more function is not shown");
}

TEST(threads_that_wait_for_a_core_are_not_counted_as_on_one)
{
    play(begin(RECORDING, 2, 4), ARGUMENTS("qq", "qq", "qq", "qq", "qq"));
    assert_contains(rows("histogram"), "\n5,1,200000,400000,600000\r\n");
    assert_string_equal(rows("totals"), "200000,2,5,2,0,400000,0,600000,2\r\n");
    assert_string_equal(rows("functions"), "");
    assert_matches(view(), "^40.0% +100 +app +\\+{60}$");
    assert_matches(view(), "^Core wait +threads with work spent 600 ms waiting for a core$");
    assert_matches(view(), "ON CORES +CORE WAIT$");
    assert_matches(view(), "^5 +100.0% +200 ms +2.00 +3.00 ");
}

TEST(a_slice_narrows_what_counts_as_work)
{
    record_phases();
    assert_string_equal(rows("totals", "--from", "0.35", "--to", "0.45"),
                        "100000,4,4,2.5,0.5,250000,0,0,4\r\n");
    assert_string_equal(rows("totals", "--thread", "worker-[12]"),
                        "1000000,4,2,0.8,0,800000,0,0,4\r\n");
    assert_string_equal(rows("totals", "--ignore", "serial"),
                        "1000000,4,4,1.8,0,1800000,200000,0,4\r\n");
}

TEST(each_thread_has_a_timeline_that_fits_the_page)
{
    record_phases();
    assert_matches(view(), "^90.0% +100 +app +#{54}\\.{6}$");
    assert_matches(view(), "^50.0% +101 +worker-0 +~{12}\\.{12}#{30}\\.{6}$");
    assert_matches(view("--width", "47"), "^40.0% +102 +worker-1 +\\.{8}#{8}\\.{4}$");
    assert_contains(run("env", "LC_ALL=C.UTF-8", STOPFRAME, "report", "-v", "concurrency")->output,
                    "~~············████");
    assert_matches(rows("timeline"), "^0.5,500000,200000,0,1,100,101,worker-0,~{12}\\.{12}#{30}");
}

TEST(hundreds_of_alike_threads_share_a_timeline)
{
    const char *scripts[302] = {"ss.."};
    for (size_t index = 1; index <= 300; index++)
        scripts[index] = index <= 100 ? "..pp" : "....";
    play(begin(RECORDING, 128, 300), scripts);
    const char *text = view();
    assert_matches(text, "^50.0% +- +worker-\\* \\(100\\) +\\.{30}#{30}$");
    assert_matches(text, "^ +- +- +worker-\\* \\(200\\) +\\.{60}$");
    assert_matches(text, "^65-127 +50.0% +200 ms +100.00 ");
    assert_contains(view("-n", "2"), "200 more threads are not shown");
    assert_contains(view("-n", "0"), "worker-299");
}

TEST(a_target_that_only_sleeps_is_idle_and_an_empty_recording_says_why)
{
    play(begin(RECORDING, 2, 0), ARGUMENTS(".."));
    assert_matches(view(), "^0 +100.0% +200 ms ");
    assert_lacks(view(), "Nothing to show");
    synthetic_end(begin(RECORDING, 2, 0));
    assert_contains(view(), "Nothing to show: the recording has no samples");
}

static double serial_us(const char *function)
{
    const char *table = rows("functions", "-n", "0");
    const char *field = strstr(table, scratch_printf(",%s,", function));
    if (!field)
        fail_test("%s is not in:\n%s", function, table);
    return number_after(memrchr(table, ',', field - table), ",");
}

/* For how long the samples in a function lasted. Its wall time is another estimate of that. */
static double seen_us(const char *function)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) focus = g_ptr_array_new();
    g_ptr_array_add(focus, (char *)function);
    struct profile *profile =
        profile_load(ARGUMENTS(RECORDING), &(struct file_search){0}, warnings, NULL);
    assert_true(profile && profile_slice(profile, &(struct slice){.focus = focus}, warnings, NULL));
    uint64_t time_us = 0;
    for (uint32_t number = 1; number < profile->samples->len; number++)
        if (!profile_sample(profile, number)->left_out)
            time_us += profile_sample(profile, number)->duration_us;
    profile_destroy(profile);
    return (double)time_us;
}

/* However the two threads are scheduled, `prepare` runs alone and the other thread has no work. */
static void expect_serial_phase(const char *policy)
{
    run("env", "OMP_NUM_THREADS=2", "OMP_DYNAMIC=false", policy, STOPFRAME, "record", EVERY_TICK,
        "-F", "400", "--", TARGET("openmp"), "4");
    double work_us = folded_weight(folded_report(RECORDING, "cpu"), ";(prepare|compute)\\b");
    assert_between(serial_us("prepare") / seen_us("prepare"), 0.5, 1);
    const char *totals = strstr(view("-f", "json"), "\"totals\"");
    assert_between(number_after(totals, "\"work_us\": ") / work_us, 1, 1.25);
}

TEST(an_openmp_program_that_spins_at_barriers_shows_its_serial_phase)
{
    expect_serial_phase("OMP_WAIT_POLICY=active");
}

TEST(an_openmp_program_that_sleeps_at_barriers_shows_its_serial_phase)
{
    expect_serial_phase("OMP_WAIT_POLICY=passive");
}

static const char *phases(char first, char second)
{
    char *script = scratch_keep(g_strnfill(100, second));
    return memset(script, first, 75);
}

TEST(a_pinned_main_thread_does_not_hide_the_cores_of_a_parallel_phase)
{
    const char *worker = phases('.', 'p'), *waiter = phases('.', 'q');
    play(begin(RECORDING, 1, 3), ARGUMENTS(phases('s', 'p'), worker, worker, worker));
    assert_contains(view(), "1.75 of 4 cores");
    assert_contains(rows("functions"), ",5625000,7500000,serial,");
    play(begin(RECORDING, 1, 1), ARGUMENTS(phases('s', 'q'), waiter));
    assert_contains(view(), "0.95 of 1 core ");
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        scratch_test(the_histogram_counts_threads_at_work_and_not_those_that_spin),
        scratch_test(functions_are_ranked_by_the_elapsed_time_that_they_cost),
        scratch_test(threads_that_wait_for_a_core_are_not_counted_as_on_one),
        scratch_test(a_slice_narrows_what_counts_as_work),
        scratch_test(each_thread_has_a_timeline_that_fits_the_page),
        scratch_test(hundreds_of_alike_threads_share_a_timeline),
        scratch_test(a_target_that_only_sleeps_is_idle_and_an_empty_recording_says_why),
        scratch_test(an_openmp_program_that_spins_at_barriers_shows_its_serial_phase),
        scratch_test(an_openmp_program_that_sleeps_at_barriers_shows_its_serial_phase),
        scratch_test(a_pinned_main_thread_does_not_hide_the_cores_of_a_parallel_phase),
    };
    return run_test_group(tests);
}
