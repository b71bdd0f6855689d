/* The figures, the noise and the command line of diff, on recordings whose answers are known. */
#include <math.h>

#include "tests/support/runs.h"

static void record_pair(void)
{
    record_run("old.rec", "main;parse=100 main;emit=200 main;legacy=50 main;log=50");
    record_run("new.rec", "main;parse=300 main;emit=100 main;cache=45 main;log=55");
}

TEST(each_function_has_its_times_shares_and_verdict)
{
    record_pair();
    const char *csv = diff_csv("old.rec", "new.rec");
    assert_matches(csv, "\\Afunction,module,self_verdict,old_self_us,new_self_us,self_change_us,"
                        "self_noise_us,self_growth,old_self_share,new_self_share,total_verdict,.*\n"
                        "parse,app,grew,1000000,3000000,2000000,\\d+,2,0.25,0.6,grew,.*\n"
                        "emit,app,shrank,2000000,1000000,-1000000,\\d+,-0.5,0.5,0.2,.*\n"
                        "legacy,app,shrank,500000,0,-500000,\\d+,-1,0.125,0,.*\n"
                        "cache,app,grew,0,450000,450000,\\d+,,0,0.09,.*\n"
                        "log,app,noise,500000,550000,.*\n"
                        "main,app,noise,0,0,0,0,,0,0,grew,4000000,5000000,1000000,400000,0.25,1,1");
}

TEST(text_leads_with_the_total_and_sets_noise_apart)
{
    record_pair();
    const char *text = diff_text("old.rec", "new.rec");
    assert_matches(text, "\\ACPU time grew from 4.00 s to 5.00 s \\(\\+25.0%\\)$");
    assert_matches(text, "^Grew.*\n.*\n *\\+2.00 s .* 1.00 s +3.00 s +25.0% +60.0% +parse .*\n"
                         ".* cache .*\n\nShrank.*\n.*\n.* emit .*\n.* legacy .*\n\n"
                         "Inside the noise\n.*\n.* log .*\n\nCall paths");
    assert_matches(text, " main .*\n.* parse .*\n.* cache .*\n.* legacy .*\n.* emit .*\n\\z");
    assert_matches(diff_text("old.rec", "new.rec", "-n", "1"), " parse .*\n1 more not shown");
    assert_lacks(diff_text("old.rec", "new.rec", "--threshold", "15%"), "legacy");
}

TEST(a_recording_does_not_differ_from_itself)
{
    record_pair();
    const char *text = diff_text("old.rec", "old.rec");
    assert_contains(text, "(+0.0%, inside the noise)");
    assert_contains(text, "no function's self time changed beyond its noise");
    assert_lacks(text, "Call paths");
}

TEST(recursion_counts_once_in_a_total)
{
    record_run("old.rec", "main;walk;walk;leaf=30 main;walk=10");
    record_run("new.rec", "main;walk;visit;walk=90");
    const char *csv = diff_csv("old.rec", "new.rec");
    assert_string_equal(csv_field(csv, "walk", "old_total_us"), "400000");
    assert_string_equal(csv_field(csv, "walk", "new_total_us"), "900000");
    assert_matches(diff_csv("old.rec", "new.rec", "--table", "paths"),
                   "^1,main,.*\n2,walk,.*\n3,visit,.*\n4,walk,.*\n3,walk,.*\n4,leaf,");
}

TEST(noise_is_three_standard_errors_of_the_counts)
{
    record_run("old.rec", "a=100 b=300");
    record_run("new.rec", "a=100 b=300");
    double expected_us = 3 * sqrt(2 * 400 * 0.25 * 0.75) * 10000;
    assert_between(csv_number(diff_csv("old.rec", "new.rec"), "a", "self_noise_us"),
                   expected_us - 1, expected_us + 1);
}

TEST(the_same_ratio_is_noise_in_few_samples_and_a_change_in_many)
{
    record_run("old.rec", "rest=1000 rare=4 common=400");
    record_run("new.rec", "rest=1000 rare=8 common=800");
    const char *csv = diff_csv("old.rec", "new.rec");
    assert_string_equal(csv_field(csv, "rare", "self_verdict"), "noise");
    assert_string_equal(csv_field(csv, "common", "self_verdict"), "grew");
}

TEST(a_slower_rate_may_miss_a_function_without_a_change)
{
    struct synthetic *recording = synthetic_begin("old.rec");
    uint64_t stack = synthetic_stack(recording, "rest");
    for (int tick = 0; tick < 50; tick++)
        synthetic_run(recording, stack, 200000);
    synthetic_end(recording);
    record_run("new.rec", "rest=975 rare=25");
    assert_string_equal(csv_field(diff_csv("old.rec", "new.rec"), "rare", "self_verdict"), "noise");
}

static void record_draws(const char *path, GRand *random, unsigned functions)
{
    g_autofree unsigned *counts = g_new0(unsigned, functions);
    for (unsigned sample = 0; sample < 30 * functions; sample++)
        counts[g_rand_int_range(random, 0, functions)]++;
    g_autoptr(GString) script = g_string_new("main=0");
    for (unsigned function = 0; function < functions; function++)
        g_string_append_printf(script, " main;f%u=%u", function, counts[function]);
    record_run(path, script->str);
}

TEST(chance_alone_flags_about_three_functions_in_a_thousand)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    record_draws("old.rec", random, 3000);
    record_draws("new.rec", random, 3000);
    g_auto(GStrv) pieces =
        g_regex_split_simple(",app,(?:grew|shrank),", diff_csv("old.rec", "new.rec"), 0, 0);
    assert_between(g_strv_length(pieces) - 1, 1, 22);
}

TEST(several_runs_are_compared_by_their_mean_and_their_spread)
{
    record_run("a 1.rec", "steady=1000 erratic=500");
    record_run("a,2.rec", "steady=1000 erratic=1500");
    record_run("--a3", "steady=1000 erratic=1000");
    record_run("b1.rec", "steady=1300 erratic=800");
    record_run("b2.rec", "steady=1300 erratic=1800");
    const char *csv =
        diff_csv("--new", "b1.rec", "b2.rec", "--old=a 1.rec", "a,2.rec", "--", "--a3");
    assert_matches(csv, "^steady,app,grew,10000000,13000000,");
    assert_matches(csv, "^erratic,app,noise,10000000,13000000,");
    double expected_us = 3.18 * sqrt(25e12 / 3 + 50e12 / 2);
    assert_between(csv_number(csv, "erratic", "self_noise_us"), expected_us - 1, expected_us + 1);
}

static void record_sleep(const char *path, unsigned ticks)
{
    struct synthetic *recording = synthetic_begin(path);
    add_run_samples(recording, "main;work=50");
    uint64_t stack = synthetic_stack(recording, "main;nap");
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_SLEEPING, stack});
    emit(recording, RECORD_TICK, .tick = {ticks * 10000, ticks});
    synthetic_end(recording);
}

TEST(a_long_sleep_is_one_sample_and_still_no_noise)
{
    record_sleep("old.rec", 100);
    record_sleep("new.rec", 130);
    assert_matches(diff_csv("old.rec", "new.rec", "--mode", "wall"),
                   "^nap,app,grew,1000000,1300000,");
    diff_expecting(3, "old.rec", "new.rec", "--mode", "wait", "--fail-above", "20");
    diff_expecting(0, "old.rec", "new.rec", "--fail-above", "20");
}

TEST(windows_of_different_lengths_are_scaled_to_one)
{
    record_window("old.rec", "a=100 b=100");
    record_window("new.rec", "a=450 b=150");
    struct child *diff = diff_expecting(0, "old.rec", "new.rec", "-f", "csv");
    assert_matches(diff->output, "^a,app,grew,1000000,1500000,");
    assert_contains(diff->errors, "scaled to a length of 2.00 s");
    record_run("whole.rec", "a=450 b=150");
    diff = diff_expecting(0, "old.rec", "whole.rec", "-f", "csv");
    assert_matches(diff->output, "^a,app,grew,1000000,4500000,");
    assert_contains(diff->errors, "not those of the same work");
}

TEST(slices_apply_to_both_sides_and_groups_go_by_name)
{
    record_pair();
    assert_contains(diff_text("old.rec", "new.rec", "--focus", "emit"), "from 2.00 s to 1.00 s");
    assert_contains(diff_text("old.rec", "new.rec", "--ignore", "legacy"), "from 3.50 s to 5.00 s");
    assert_matches(diff_csv("old.rec", "new.rec", "--group-by", "thread"),
                   "^\"app \\[threads\\]\"");
}

TEST(a_name_that_one_side_lacks_stays_whole_and_is_quoted_as_typed)
{
    record_run("old.rec", "main;parse=100 main;emit=100");
    record_run("new.rec", "main;parse_options=100 main;emit=100");
    assert_contains(diff_expecting(1, "old.rec", "new.rec", "--focus", "parse")->errors,
                    "--focus 'parse' matches no function");
    struct child *diff = diff_expecting(0, "old.rec", "new.rec", "--ignore", "parse");
    assert_contains(diff->output, "from 1.00 s to 2.00 s");
    assert_contains(scratch_printf("%s%s", diff->output, diff->errors),
                    "--ignore 'parse' matches no function");
    assert_lacks(diff->output, "^parse");
    assert_matches(diff->output, "^Slice +--ignore parse$");
}

TEST(json_holds_every_table_and_the_gate)
{
    record_pair();
    diff_expecting(3, "old.rec", "new.rec", "--fail-above", "5%", "-o", "diff.json");
    const char *script = "const { gate, mode, tables: t } = require('./diff.json');"
                         "console.log(gate, mode, t.total[0].total_growth, t.functions[0].function,"
                         "t.paths[0].function, t.runs.map((run) => run.side + run.time_us).join())";
    assert_string_equal(run("node", "-e", script)->output,
                        "failed cpu 0.25 parse main old4000000,new5000000\n");
}

TEST(a_suffix_chooses_a_picture_and_the_gate_still_decides)
{
    record_pair();
    diff_expecting(3, "old.rec", "new.rec", "--fail-above", "5", "-o", "diff.HTML");
    assert_matches(scratch_read("diff.HTML", NULL), "(?i)\\A<!doctype html>");
    diff_expecting(0, "old.rec", "new.rec", "--fail-above", "50", "-o", "diff.svg");
    assert_contains(scratch_read("diff.svg", NULL), "<svg xmlns=");
}

TEST(names_stay_text)
{
    record_run("old.rec", "main=50");
    record_run("\033[2Jnew.rec", "main;\033[31mred\n\xff=50 main;=SUM(A1)=50");
    const char *text = diff_text("old.rec", "\033[2Jnew.rec");
    assert_contains(text, "\\x1b[31mred\\x0a\\xff");
    assert_lacks(text, "\033");
    assert_matches(diff_csv("old.rec", "\033[2Jnew.rec"), "^'=SUM\\(A1\\),app,grew");
}

TEST(misuse_is_named)
{
    const struct {
        const char *const *arguments;
        const char *complaint;
    } cases[] = {
        {ARGUMENTS(STOPFRAME, "diff"), "give two recordings"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "c"), "--old FILE... --new FILE..."},
        {ARGUMENTS(STOPFRAME, "diff", "--old", "a", "b"), "give two recordings"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "--new", "b"), "a is on neither side"},
        {ARGUMENTS(STOPFRAME, "diff", "-", "-"), "only once"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "--fail-above", "-1"), "from 0 up"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "--fail-above", "nan"), "from 0 up"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "--fail-above", "inf"), "from 0 up"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "-o", "d.folded"), "no format that suits"},
        {ARGUMENTS(STOPFRAME, "diff", "a", "b", "--table", "runs"), "goes with --format csv"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++)
        assert_contains(child_expect(child_start(cases[index].arguments), 2)->errors,
                        cases[index].complaint);
}

TEST(a_failure_leaves_the_output_as_it_was)
{
    record_pair();
    write_bytes_to("diff.svg", "good", 4);
    assert_contains(diff_expecting(1, "old.rec", "absent.rec", "-o", "diff.svg")->errors,
                    "absent.rec");
    assert_string_equal(scratch_read("diff.svg", NULL), "good");
    diff_expecting(1, "old.rec", "old.rec", "--fail-above", "5", "-o", "/dev/full");
}

TEST(grouping_does_not_make_a_sample_of_unsampled_time)
{
    record_run("old.rec", "work=100");
    struct synthetic *recording = synthetic_begin("new.rec");
    add_run_samples(recording, "work=100");
    uint64_t napper = synthetic_thread(recording, "napper"),
             stack = synthetic_stack(recording, "nap");
    emit(recording, RECORD_SAMPLE, .sample = {napper, THREAD_SLEEPING, stack, 1000000});
    synthetic_end(recording);
    double noise_us = csv_number(diff_csv("old.rec", "new.rec"), "[unsampled]", "self_noise_us");
    assert_between(csv_number(diff_csv("old.rec", "new.rec", "--group-by", "thread"), "[unsampled]",
                              "self_noise_us"),
                   noise_us, noise_us);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(each_function_has_its_times_shares_and_verdict),
        scratch_test(text_leads_with_the_total_and_sets_noise_apart),
        scratch_test(a_recording_does_not_differ_from_itself),
        scratch_test(recursion_counts_once_in_a_total),
        scratch_test(noise_is_three_standard_errors_of_the_counts),
        scratch_test(the_same_ratio_is_noise_in_few_samples_and_a_change_in_many),
        scratch_test(a_slower_rate_may_miss_a_function_without_a_change),
        scratch_test(chance_alone_flags_about_three_functions_in_a_thousand),
        scratch_test(several_runs_are_compared_by_their_mean_and_their_spread),
        scratch_test(a_long_sleep_is_one_sample_and_still_no_noise),
        scratch_test(windows_of_different_lengths_are_scaled_to_one),
        scratch_test(slices_apply_to_both_sides_and_groups_go_by_name),
        scratch_test(a_name_that_one_side_lacks_stays_whole_and_is_quoted_as_typed),
        scratch_test(json_holds_every_table_and_the_gate),
        scratch_test(a_suffix_chooses_a_picture_and_the_gate_still_decides),
        scratch_test(names_stay_text),
        scratch_test(misuse_is_named),
        scratch_test(a_failure_leaves_the_output_as_it_was),
        scratch_test(grouping_does_not_make_a_sample_of_unsampled_time),
    };
    return run_test_group(tests);
}
