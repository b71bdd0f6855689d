/* The schedule and the spreading of CPU time, against a simulated thread whose truth is known. */
#include "sampler/clock.h"
#include "sampler/tracer/schedule.h"
#include "symbolize/profile/cpu_spreader.h"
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

static void credit(void *outcome, uint32_t key, uint64_t cpu_us)
{
    ((struct outcome *)outcome)->cpu_us[key] += (double)cpu_us;
}

/* A tick costs stop_ns if it finds the thread running, and nothing otherwise. */
static struct outcome simulate(int64_t interval_ns, int64_t stop_ns)
{
    struct outcome outcome = {0};
    struct cpu_creditor creditor = {credit, &outcome};
    struct cpu_spreader spreader = {0};
    struct schedule schedule;
    schedule_init(&schedule, interval_ns, 0.05, 0);
    g_rand_set_seed(schedule.random, 1);
    for (uint64_t reported_us = 0, cpu_us; schedule.due_ns < DURATION_NS; reported_us = cpu_us) {
        int64_t now_ns = schedule.due_ns;
        enum activity activity = activity_at(now_ns / NS_PER_US, &cpu_us);
        struct record_sample sample = {.state = activity ? THREAD_RUNNING : THREAD_SLEEPING,
                                       .cpu_us = cpu_us - reported_us};
        cpu_spreader_add(&spreader, &sample, now_ns / NS_PER_US, activity, creditor);
        schedule_advance(&schedule, now_ns);
        schedule_charge(&schedule, activity ? stop_ns : 0, now_ns);
        outcome.cost_ns += activity ? (double)stop_ns : 0;
        outcome.wall_us[activity] += (double)(schedule.due_ns - now_ns) / NS_PER_US;
    }
    cpu_spreader_settle(&spreader, 0, creditor);
    cpu_spreader_clear(&spreader);
    schedule_deinit(&schedule);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_spells_of_work_do_not_draw_the_time_of_short_ones),
        cmocka_unit_test(weights_stay_true_when_only_running_samples_cost_budget),
    };
    return run_test_group(tests);
}
