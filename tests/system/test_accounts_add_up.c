/* On real programs, each thread's times add up to its life. */
#include "profile_loader.h"
#include "slice.h"
#include "symbolize/profile/profile.h"
#include "tests/support/observe.h"

/* Returns how many threads have time. */
static unsigned expect_whole_lives(uint64_t from_us, uint64_t to_us)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct profile *profile =
        profile_load(ARGUMENTS(RECORDING), &(struct file_search){0}, warnings, NULL);
    assert_non_null(profile);
    assert_true(profile_slice(profile, &(struct slice){.from_us = from_us, .to_us = to_us},
                              warnings, NULL));
    g_autofree uint64_t *wall_us = g_new0(uint64_t, profile->threads->len);
    for (uint32_t number = 1; number < profile->samples->len; number++) {
        const struct profile_sample *sample = profile_sample(profile, number);
        assert_int_equal(sample->weight_us[MODE_CPU] + sample->weight_us[MODE_WAIT],
                         sample->weight_us[MODE_WALL]);
        wall_us[sample->thread] += sample->weight_us[MODE_WALL];
    }
    assert_int_equal(profile_weight_us(profile, &(struct selection){MODE_CPU}),
                     profile->totals.cpu_us);
    unsigned count = 0;
    for (uint32_t number = 1; number < profile->threads->len; number++) {
        const struct profile_thread *thread = profile_thread(profile, number);
        if (thread->tid)
            assert_int_equal(wall_us[number], thread->end_unix_us - thread->start_unix_us);
        count += thread->tid && wall_us[number];
    }
    profile_destroy(profile);
    return count;
}

TEST(every_thread_of_a_lock_bound_program_has_its_whole_life_in_any_range)
{
    run(STOPFRAME, "record", "--", TARGET("bank"), "700");
    assert_true(expect_whole_lives(0, 0) >= 10);
    assert_true(expect_whole_lives(123456, 345678) >= 10);
    assert_true(expect_whole_lives(400000, 400001) >= 10);
}

TEST(processes_that_come_and_go_have_their_whole_lives)
{
    run(STOPFRAME, "record", "--", "sh", "-c",
        "for round in 1 2 3 4 5; do \"$0\" 30 & \"$0\" 3; sleep 0.03; done; wait", TARGET("split"));
    assert_true(expect_whole_lives(0, 0) >= 2);
    assert_true(expect_whole_lives(23456, 98765) >= 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_thread_of_a_lock_bound_program_has_its_whole_life_in_any_range),
        scratch_test(processes_that_come_and_go_have_their_whole_lives),
    };
    return run_test_group(tests);
}
