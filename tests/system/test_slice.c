/* Parts of a profile, on recordings whose answers are known. */
#include <string.h>

#include "tests/support/observe.h"
#include "tests/support/synthetic.h"

#define report(...) run(STOPFRAME, "report", __VA_ARGS__)->output
#define folded(...) report("-f", "folded", __VA_ARGS__)
#define wall(...) folded("-m", "wall", __VA_ARGS__)
#define refusal(status, ...) run_expecting(status, STOPFRAME, "report", __VA_ARGS__)->errors

static void add_sample(struct synthetic *recording, uint64_t thread, enum thread_state state,
                       const char *stack, uint64_t cpu_us)
{
    uint64_t number = synthetic_stack(recording, stack);
    emit(recording, RECORD_SAMPLE, .sample = {thread, state, number, cpu_us});
}

/* One second. Threads 100 to 102 are in "app", and 200 is in "helper". */
static void record_pool(void)
{
    struct synthetic *recording = synthetic_begin(RECORDING);
    add_sample(recording, synthetic_thread(recording, "worker-1"), THREAD_SLEEPING, "start;one", 0);
    add_sample(recording, synthetic_thread(recording, "worker-10"), THREAD_SLEEPING, "start;ten",
               0);
    emit(recording, RECORD_PROCESS, .process = {2, 200, .name = "helper"});
    emit(recording, RECORD_THREAD, .thread = {4, 2, 200, "helper"});
    add_sample(recording, 4, THREAD_SLEEPING, "!operator[];poll", 0);
    synthetic_run(recording, synthetic_stack(recording, "main;parse;copy"), 400000);
    synthetic_run(recording, synthetic_stack(recording, "main;parse.cold"), 10000);
    synthetic_run(recording, synthetic_stack(recording, "main;parse_flags"), 90000);
    synthetic_run(recording, synthetic_stack(recording, "main;reply;copy"), 500000);
    synthetic_end(recording);
}

TEST(threads_and_processes_are_chosen_by_id_name_or_expression)
{
    record_pool();
    const char *workers = "start;one 1000000\nstart;ten 1000000\n";
    assert_string_equal(wall("--thread", "worker-1"), "start;one 1000000\n");
    assert_string_equal(wall("--thread", "102"), "start;ten 1000000\n");
    assert_string_equal(wall("--thread", "work"), workers);
    assert_string_equal(wall("--thread", "101, 102"), workers);
    assert_string_equal(wall("--thread", "101", "--thread", "-\\d\\d$"), workers);
    assert_string_equal(wall("--process", "200"), "[truncated];operator[];poll 1000000\n");
    assert_string_equal(wall("--process", "help"), wall("--process", "200"));
    const char *threads = report("-v", "threads", "-m", "wall", "--thread", "work");
    assert_matches(threads, "^Slice +--thread work: 50.0% of the wall time$");
    assert_matches(threads, "^50.0% .* worker-10 ");
    assert_lacks(threads, "helper");
}

TEST(focus_keeps_and_ignore_drops_whole_stacks)
{
    record_pool();
    assert_string_equal(folded("--focus", "parse"),
                        "main;parse;copy 400000\nmain;parse.cold 10000\n");
    assert_string_equal(folded("--focus", "^pars", "--ignore", "copy"),
                        "main;parse.cold 10000\nmain;parse_flags 90000\n");
    assert_string_equal(folded("--focus", "flags", "--focus", "reply"),
                        "main;parse_flags 90000\nmain;reply;copy 500000\n");
    assert_string_equal(folded("--ignore", "flags|parse"), "main;reply;copy 500000\n");
    assert_string_equal(wall("--focus", "operator[]"), wall("--focus", "[truncated]"));
    assert_matches(report("--focus", "reply"), "^CPU time +500 ms, 50.0% of one core");
}

TEST(a_time_range_clips_samples_at_its_ends)
{
    record_pool();
    const char *expected =
        "main;parse;copy 100000\nmain;parse.cold 10000\nmain;parse_flags 40000\n";
    assert_string_equal(folded("--from", "0.3", "--to", "450ms"), expected);
    assert_string_equal(wall("--from", "0.3", "--to", "450ms", "--thread", "app"), expected);
    assert_string_equal(wall("--to", "1us", "--thread", "101"), "start;one 1\n");
    assert_string_equal(folded("--from", "0", "--to", "1h"), folded(RECORDING));
    assert_matches(report("--from", "0.3", "--to", "450ms"), "^Recorded +150 ms ");
}

static void record_at_random(GRand *random)
{
    struct synthetic *recording = synthetic_begin(RECORDING);
    for (int count = 0; count < 3; count++)
        synthetic_thread(recording, "worker");
    for (int count = 0; count < 6; count++)
        synthetic_location(recording, scratch_printf("f%d", count));
    for (int count = 0; count < 40; count++)
        synthetic_frame(recording, g_rand_int_range(random, 0, count + 1),
                        g_rand_int_range(random, 1, 7));
    for (int tick = 0; tick < 100; tick++) {
        for (uint64_t thread = 1; thread <= 4; thread++)
            if (g_rand_boolean(random))
                emit(recording, RECORD_SAMPLE,
                     .sample = {thread, g_rand_int_range(random, 0, 3),
                                g_rand_int_range(random, 1, 41), g_rand_int_range(random, 0, 999),
                                g_rand_int_range(random, 0, 999)});
        synthetic_tick(recording, g_rand_int_range(random, 1000, 2000));
    }
    emit(recording, RECORD_PROCESS_CPU, .process_cpu = {1, 777777});
    synthetic_end(recording);
}

TEST(ranges_that_meet_and_opposite_filters_add_up_exactly)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    for (int round = 0; round < 6; round++) {
        record_at_random(random);
        const char *mode = ARGUMENTS("cpu", "wall", "wait")[round % 3];
        const char *early = scratch_printf("%dus", g_rand_int_range(random, 1, 50000));
        const char *late = scratch_printf("%dus", g_rand_int_range(random, 50000, 100000));
        const char *whole = folded("-m", mode);
        const char *ranges = scratch_printf("%s%s%s", folded("-m", mode, "--to", early),
                                            folded("-m", mode, "--from", early, "--to", late),
                                            folded("-m", mode, "--from", late));
        const char *filters = scratch_printf("%s%s", folded("-m", mode, "--focus", "f2"),
                                             folded("-m", mode, "--ignore", "f2"));
        for (const char *const *pattern = ARGUMENTS("", "f1", "f3$"); *pattern; pattern++) {
            assert_int_equal(folded_weight(ranges, *pattern), folded_weight(whole, *pattern));
            assert_int_equal(folded_weight(filters, *pattern), folded_weight(whole, *pattern));
        }
        assert_int_equal(folded_weight(folded("-m", mode, "-t", "7", "--group-by", "thread"), ""),
                         folded_weight(whole, ""));
    }
}

TEST(a_group_is_a_root_frame)
{
    record_pool();
    assert_string_equal(wall("--group-by", "thread", "--thread", "work"),
                        "worker-1 [tid 101];start;one 1000000\n"
                        "worker-10 [tid 102];start;ten 1000000\n");
    const char *processes = wall("--group-by", "process");
    assert_int_equal(folded_weight(processes, "^app \\[pid 100\\];"), 3000000);
    assert_contains(processes, "helper [pid 200];[truncated];operator[];poll 1000000\n");
    assert_contains(wall("--group-by", "thread-name"), "worker-1 [threads];start;one 1000000\n");
    assert_contains(wall("--group-by", "process-name"), "app [processes];start;one 1000000\n");
    assert_string_equal(report("-v", "modules", "--group-by", "thread"), report("-v", "modules"));
}

TEST(a_threshold_merges_small_calls_and_keeps_the_totals)
{
    record_pool();
    assert_string_equal(folded("-t", "10"),
                        "main;[other] 100000\nmain;parse;copy 400000\nmain;reply;copy 500000\n");
    assert_string_equal(folded("-t", "50%"), "main;[other] 500000\nmain;reply;copy 500000\n");
    assert_string_equal(wall("-t", "51"), "[other] 4000000\n");
    assert_lacks(report("-v", "tree", "-t", "10"), "[other]");
}

TEST(an_empty_slice_names_the_option_that_emptied_it)
{
    record_pool();
    assert_contains(refusal(1, "--thread", "7"), "--thread '7' matches no thread");
    assert_contains(refusal(1, "--process", "nginx"), "--process 'nginx' matches no process");
    assert_contains(refusal(1, "--focus", "absent"), "--focus 'absent' matches no function");
    assert_contains(refusal(1, "--thread", "101", "--focus", "parse"),
                    "--focus parse leaves no samples of those in --thread 101");
    assert_contains(refusal(1, "--ignore", "."), "--ignore . leaves no samples");
    assert_contains(refusal(1, "--from", "1"), "--from 1s is past the end");
    assert_contains(report("-v", "tree", "--thread", "101"), "--thread 101 leaves no CPU time");
    assert_contains(refusal(0, "--ignore", "absent"), "warning: --ignore 'absent' matches no");
    assert_contains(refusal(0, "--focus", "main", "--focus", "x1"), "warning: --focus 'x1'");
}

TEST(bad_values_are_explained)
{
    record_pool();
    assert_contains(refusal(1, "--focus", "*parse"), "nor a regular expression");
    assert_contains(refusal(1, "--focus", "a)(b"), "nor a regular expression");
    assert_contains(refusal(2, "--focus", ""), "not empty");
    assert_contains(refusal(2, "--from", "2", "--to", "1"), "--to must be later than --from");
    assert_contains(refusal(2, "--from", "soon"), "--from takes a duration");
    assert_contains(refusal(2, "--group-by", "core"), "choose from none, thread, process");
}

TEST(a_pattern_that_would_never_finish_is_refused)
{
    struct synthetic *recording = synthetic_begin(RECORDING);
    const char *name = scratch_printf("%s!", (char *)scratch_keep(g_strnfill(200, 'a')));
    synthetic_run(recording, synthetic_stack(recording, name), 1000);
    synthetic_end(recording);
    assert_contains(refusal(1, "--focus", "^(a+)+$"), "takes too long to match");
}

TEST(groups_cannot_multiply_a_deep_stack_without_end)
{
    struct synthetic *recording = synthetic_begin(RECORDING);
    uint64_t location = synthetic_location(recording, "deep"), stack = 0;
    for (int depth = 0; depth < RECORD_MAX_STACK_DEPTH; depth++)
        stack = synthetic_frame(recording, stack, location);
    for (int count = 0; count < 200; count++) {
        uint64_t thread = synthetic_thread(recording, "worker");
        emit(recording, RECORD_SAMPLE, .sample = {thread, THREAD_SLEEPING, stack});
    }
    synthetic_tick(recording, 1000);
    synthetic_end(recording);
    assert_contains(refusal(1, "--group-by", "thread"), "--group-by would make more than");
    assert_matches(wall("--group-by", "thread-name"), ";deep 200000$");
}

int main(void)
{
    g_setenv("LC_ALL", "C", true);
    const struct CMUnitTest tests[] = {
        scratch_test(threads_and_processes_are_chosen_by_id_name_or_expression),
        scratch_test(focus_keeps_and_ignore_drops_whole_stacks),
        scratch_test(a_time_range_clips_samples_at_its_ends),
        scratch_test(ranges_that_meet_and_opposite_filters_add_up_exactly),
        scratch_test(a_group_is_a_root_frame),
        scratch_test(a_threshold_merges_small_calls_and_keeps_the_totals),
        scratch_test(an_empty_slice_names_the_option_that_emptied_it),
        scratch_test(bad_values_are_explained),
        scratch_test(a_pattern_that_would_never_finish_is_refused),
        scratch_test(groups_cannot_multiply_a_deep_stack_without_end),
    };
    return run_test_group(tests);
}
