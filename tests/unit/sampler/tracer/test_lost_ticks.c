/* Simulated threads whose ticks are lost in a call that blocks, or all go to it. */
#include "lib/base/clock.h"
#include "sampler/tracer/plan/preemption.h"
#include "tests/support/testing.h"

#define PERIOD (10 * NS_PER_MS)

enum {
    BLOCKING_CALL = 17,
    OTHER_CALL = 39,
    MAX_THREADS = 64,
};

/* Shares of a thread's time. It sleeps for the rest. */
struct habits {
    double user, other_call, blocking_call;
    double lost;      /* of the ticks in the blocking call */
    double lost_user; /* of those in user code */
};

struct simulated {
    struct lost_ticks lost_ticks;
    struct sampled_time gains;
    double blocking_ns, all_ns;
};

static void tick(struct simulated *thread, struct habits habits, struct sample_totals *all,
                 GRand *random)
{
    thread->gains.kernel_ns += (int64_t)(PERIOD * (habits.other_call + habits.blocking_call));
    thread->gains.cpu_ns +=
        (int64_t)(PERIOD * (habits.user + habits.other_call + habits.blocking_call));
    double draw = g_rand_double(random) - habits.user;
    bool in_kernel = draw >= 0, blocks = draw >= habits.other_call;
    double lost = blocks ? habits.lost : in_kernel ? 0 : habits.lost_user;
    if (draw >= habits.other_call + habits.blocking_call || g_rand_double(random) < lost)
        return;
    struct sampled_time sample = {thread->gains.cpu_ns, thread->gains.kernel_ns, PERIOD, in_kernel,
                                  blocks      ? BLOCKING_CALL
                                  : in_kernel ? OTHER_CALL
                                              : -1};
    double weight_ns = (double)(PERIOD + lost_ticks_add(&thread->lost_ticks, all, sample));
    thread->gains = (struct sampled_time){0};
    thread->all_ns += weight_ns;
    thread->blocking_ns += blocks ? weight_ns : 0;
}

/* Odd threads have the second habits. Returns the blocking call's share in the even ones. */
static double blocking_share(unsigned count, unsigned ticks, struct habits first,
                             struct habits second)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct simulated threads[MAX_THREADS] = {0};
    struct sample_totals all = {0};
    double blocking_ns = 0, all_ns = 0;
    for (unsigned index = 0; index < count; index++)
        lost_ticks_note_block(&threads[index].lost_ticks, BLOCKING_CALL);
    for (unsigned step = 0; step < count * ticks; step++)
        tick(&threads[step % count], step % count % 2 ? second : first, &all, random);
    for (unsigned index = 0; index < count; index += 2) {
        blocking_ns += threads[index].blocking_ns;
        all_ns += threads[index].all_ns;
    }
    return blocking_ns / all_ns;
}

TEST(the_blocking_call_gets_its_true_share)
{
    static const struct habits lossless = {0.2, 0.1, 0.2, 0, 0}, lossy = {0.2, 0.1, 0.2, 0.7, 0},
                               rare = {0.012, 0.006, 0.012, 0.7, 0};
    const struct {
        unsigned threads, ticks;
        struct habits first, second;
    } table[] = {
        {1, 4000, lossless, lossless}, {1, 4000, lossy, lossy},    {1, 100000, lossy, lossy},
        {64, 3000, rare, rare},        {2, 8000, lossless, lossy}, {2, 8000, lossy, lossless},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        assert_between(blocking_share(table[row].threads, table[row].ticks, table[row].first,
                                      table[row].second),
                       0.37, 0.43);
}

TEST(it_does_not_get_ticks_that_were_lost_in_user_code)
{
    struct habits habits = {0.4, 0, 0.1, 0, 0.5};
    assert_between(blocking_share(1, 8000, habits, habits), 0.31, 0.36);
}

/* At each tick the thread has run, and the stopper finds it blocked with some probability. */
static unsigned ticks_until_failure(struct preemption_check *check, double blocked,
                                    double kernel_share)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    unsigned ticks = 1;
    for (; ticks < 5000 && !preemption_fails(check, ticks * PERIOD); ticks++) {
        bool has_blocked = g_rand_double(random) < blocked;
        preemption_note_sample(check,
                               (struct sampled_time){PERIOD, (int64_t)(kernel_share * PERIOD),
                                                     PERIOD, has_blocked, 0});
        if (has_blocked)
            preemption_note_block(check, PERIOD, true, ticks * PERIOD);
    }
    return ticks;
}

TEST(preemption_fails_only_where_blocking_calls_get_more_than_the_kernels_time)
{
    struct preemption_check check = {0};
    assert_in_range(ticks_until_failure(&check, 0.8, 0.02), 2, 20);
    assert_false(preemption_fails(&check, 61 * NS_PER_S));
    assert_in_range(ticks_until_failure(&(struct preemption_check){0}, 0.6, 0.3), 2, 200);
    assert_int_equal(ticks_until_failure(&(struct preemption_check){0}, 0.3, 0.3), 5000);
    assert_int_equal(ticks_until_failure(&(struct preemption_check){.is_assured = true}, 0.8, 0.02),
                     5000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_blocking_call_gets_its_true_share),
        cmocka_unit_test(it_does_not_get_ticks_that_were_lost_in_user_code),
        cmocka_unit_test(preemption_fails_only_where_blocking_calls_get_more_than_the_kernels_time),
    };
    return run_test_group(tests);
}
