/* The schedule, the budget and the weights, against a simulated thread whose truth is known. */
#include "lib/base/clock.h"
#include "sampler/tracer/plan/budget.h"
#include "sampler/tracer/plan/schedule.h"
#include "symbolize/profile/weights/history.h"
#include "tests/support/testing.h"

enum activity {
    ASLEEP,
    IN_BATCH,
    IN_REQUEST,
    ACTIVITIES,
};

/* Each cycle has one batch of 10 ms, and then 20 requests of 0.5 ms, each followed by 2 ms asleep.
 */
enum {
    BATCH_US = 10000,
    REQUEST_US = 500,
    REQUEST_PERIOD_US = 2500,
    CYCLE_US = 60000,
    CYCLE_CPU_US = 20000,
};

static const int64_t DURATION_NS = 3000 * NS_PER_S;

struct outcome {
    double cpu_us[ACTIVITIES], wall_us[ACTIVITIES];
    double cost_ns;
};

static enum activity activity_at(int64_t time_us, uint64_t *cpu_us)
{
    int64_t offset = time_us % CYCLE_US, after = MAX(offset - BATCH_US, 0);
    *cpu_us = time_us / CYCLE_US * CYCLE_CPU_US + MIN(offset, BATCH_US) +
              after / REQUEST_PERIOD_US * REQUEST_US + MIN(after % REQUEST_PERIOD_US, REQUEST_US);
    if (offset < BATCH_US)
        return IN_BATCH;
    return after % REQUEST_PERIOD_US < REQUEST_US ? IN_REQUEST : ASLEEP;
}

static struct schedule schedule_of(int64_t interval_ns, double rate)
{
    return (struct schedule){
        .end_ns = DURATION_NS, .interval_ns = interval_ns, .seed = 1, .rate = rate};
}

/* A tick costs stop_ns if it finds the thread running, and nothing otherwise. */
static struct outcome simulate(int64_t interval_ns, int64_t stop_ns)
{
    struct outcome outcome = {0};
    struct schedule schedule = schedule_of(interval_ns, 1);
    struct budget budget;
    budget_init(&budget, 0.05, interval_ns, 0);
    struct stream_clock clock = {.interval_us = interval_ns / NS_PER_US};
    struct history history;
    history_init(&history, &clock);
    uint64_t reported_us = 0, cpu_us;
    for (struct tick tick = schedule_next(&schedule, 0); tick.time_ns != NO_TICK;
         tick = schedule_next(&schedule, tick.time_ns)) {
        stream_clock_tick(
            &clock, &(struct record_tick){tick.time_ns / NS_PER_US - clock.now_us, .taken = 1});
        enum activity activity = activity_at((int64_t)clock.now_us, &cpu_us);
        struct record_sample sample = {.state = activity ? THREAD_RUNNING : THREAD_SLEEPING,
                                       .stack = 1,
                                       .cpu_us = cpu_us - reported_us,
                                       .period_us = tick.period_ns / NS_PER_US};
        history_add(&history, &sample, &clock);
        reported_us = cpu_us;
        schedule.rate = budget_charge(&budget, activity ? stop_ns : 0, tick.time_ns);
        outcome.cost_ns += activity ? (double)stop_ns : 0;
    }
    history_close(&history, NULL, &clock);
    history_weigh(&history, &clock);
    for (unsigned number = 2; number < history.intervals->len; number++) {
        const struct interval *interval = history_at(&history, number);
        enum activity activity = activity_at((int64_t)interval->time_us, &cpu_us);
        outcome.cpu_us[activity] += (double)interval->weight_us[TIME_ON_CORE];
        outcome.wall_us[activity] +=
            (double)(interval->weight_us[TIME_ON_CORE] + interval->weight_us[TIME_BLOCKED]);
    }
    history_deinit(&history);
    return outcome;
}

static void expect_true_weights(struct outcome outcome)
{
    double duration_us = (double)DURATION_NS / NS_PER_US;
    double cpu_us = outcome.cpu_us[IN_BATCH] + outcome.cpu_us[IN_REQUEST];
    assert_between(cpu_us / duration_us, 0.333, 0.334);
    assert_between(outcome.cpu_us[IN_BATCH] / cpu_us, 0.48, 0.52);
    assert_between(outcome.wall_us[ASLEEP] / duration_us, 0.647, 0.687);
}

TEST(long_spells_of_work_do_not_draw_the_time_of_short_ones)
{
    expect_true_weights(simulate(10 * NS_PER_MS, 0));
}

TEST(weights_stay_true_when_only_running_samples_cost_budget)
{
    struct outcome outcome = simulate(NS_PER_MS, NS_PER_MS);
    expect_true_weights(outcome);
    assert_between(outcome.cost_ns / (double)DURATION_NS, 0.04, 0.05);
}

TEST(each_interval_has_one_tick_and_all_its_parts_are_as_likely)
{
    enum {
        TICKS = 100000,
        PARTS = 10
    };
    struct schedule schedule = schedule_of(10 * NS_PER_MS, 1);
    struct tick tick = schedule_next(&schedule, -1);
    assert_int_equal(tick.time_ns, 0);
    unsigned pairs[PARTS][PARTS] = {0};
    for (int64_t number = 1, part = 0; number <= TICKS; number++) {
        tick = schedule_next(&schedule, tick.time_ns);
        assert_int_equal(tick.time_ns / schedule.interval_ns, number);
        int64_t next_part = tick.time_ns % schedule.interval_ns * PARTS / schedule.interval_ns;
        pairs[part][next_part]++;
        part = next_part;
    }
    for (unsigned first = 0; first < PARTS; first++)
        for (unsigned second = 0; second < PARTS; second++)
            assert_between(pairs[first][second], 860, 1140);
}

TEST(a_lower_rate_keeps_some_of_the_same_ticks_evenly)
{
    struct schedule full = schedule_of(10 * NS_PER_MS, 1),
                    thinned = schedule_of(10 * NS_PER_MS, 0.1);
    unsigned count = 0;
    for (struct tick last = {0}, tick;
         (tick = schedule_next(&thinned, last.time_ns)).time_ns != NO_TICK; last = tick, count++) {
        assert_int_equal(schedule_next(&full, tick.time_ns - 1).time_ns, tick.time_ns);
        assert_int_equal(tick.period_ns, 100 * NS_PER_MS);
        assert_true(tick.time_ns - last.time_ns < 2 * tick.period_ns);
    }
    assert_between(count, 29990, 30010);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_interval_has_one_tick_and_all_its_parts_are_as_likely),
        cmocka_unit_test(a_lower_rate_keeps_some_of_the_same_ticks_evenly),
        cmocka_unit_test(long_spells_of_work_do_not_draw_the_time_of_short_ones),
        cmocka_unit_test(weights_stay_true_when_only_running_samples_cost_budget),
    };
    return run_test_group(tests);
}
