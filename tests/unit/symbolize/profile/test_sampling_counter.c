#include "lib/record/reader/reader.h"
#include "sampling_counter.h"
#include "symbolize/profile/histogram.h"
#include "tests/support/synthetic.h"

static void accept_record(void *counter, const struct record *record)
{
    sampling_counter_add(counter, record);
}

static struct sampling_totals totals_of(struct synthetic *recording)
{
    synthetic_end(recording);
    struct sampling_counter *counter = sampling_counter_create();
    struct recording_extent extent;
    assert_true(
        recording_read("t.rec", (struct record_sink){accept_record, counter}, &extent, NULL));
    struct sampling_totals totals = sampling_counter_totals(counter);
    sampling_counter_destroy(counter);
    return totals;
}

TEST(an_unchanged_sleeper_counts_at_every_tick)
{
    struct synthetic *recording = synthetic_begin("t.rec");
    uint64_t sleeper = synthetic_thread(recording, "sleeper");
    uint64_t whole = synthetic_stack(recording, "a;b"), cut = synthetic_stack(recording, "!a;b");
    synthetic_tick(recording, 10000);
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_SLEEPING, whole});
    emit(recording, RECORD_SAMPLE, .sample = {sleeper, THREAD_SLEEPING, cut});
    emit(recording, RECORD_TICK, .tick = {100000, 8, 2});
    emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, 0});
    synthetic_tick(recording, 10000);
    emit(recording, RECORD_THREAD_END, .thread_end = {sleeper});

    struct sampling_totals totals = totals_of(recording);
    assert_int_equal(totals.duration_us, 120000);
    assert_int_equal(totals.interval_ns, 10000000);
    assert_int_equal(totals.ticks, 10);
    assert_int_equal(totals.dropped_ticks, 2);
    assert_int_equal(totals.samples, 10 + 9);
    assert_int_equal(totals.whole_stacks, 8);
    assert_int_equal(totals.threads, 2);
    assert_int_equal(totals.live_threads, 1);
}

TEST(overhead_is_that_of_the_thread_held_longest)
{
    struct synthetic *recording = synthetic_begin("t.rec");
    synthetic_thread(recording, "other");
    emit(recording, RECORD_SAMPLE, .sample = {1, .pause_ns = 30000});
    emit(recording, RECORD_SAMPLE, .sample = {2, .pause_ns = 123457});
    synthetic_tick(recording, 10000);
    emit(recording, RECORD_SAMPLE, .sample = {1, .pause_ns = 40000});
    emit(recording, RECORD_SAMPLE, .sample = {2, THREAD_SLEEPING});
    emit(recording, RECORD_COST, .cost = {5, 6, 7});
    emit(recording, RECORD_COST, .cost = {10, 10, 10});

    struct sampling_totals totals = totals_of(recording);
    assert_int_equal(totals.stops, 3);
    assert_between(totals.median_pause_ns, 39600, 40400);
    assert_int_equal(totals.worst_pause_ns, 123457);
    assert_between(totals.overhead, 0.012345, 0.012346);
    assert_memory_equal(&totals.cost, (&(struct record_cost){15, 16, 17}), sizeof totals.cost);
}

TEST(the_median_is_within_one_percent_at_every_size)
{
    for (uint64_t median = 2; median < UINT64_MAX / 4; median += median / 3 + 1) {
        struct histogram histogram = {0};
        histogram_add(&histogram, UINT64_MAX);
        histogram_add(&histogram, median);
        histogram_add(&histogram, 1);
        assert_between(histogram_median(&histogram), 0.99 * median, 1.01 * median);
    }
    assert_int_equal(histogram_median(&(struct histogram){0}), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_unchanged_sleeper_counts_at_every_tick),
        scratch_test(overhead_is_that_of_the_thread_held_longest),
        cmocka_unit_test(the_median_is_within_one_percent_at_every_size),
    };
    return run_test_group(tests);
}
