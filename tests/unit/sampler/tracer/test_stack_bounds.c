/* How much is copied of a stack whose top is not marked. */
#include "sampler/tracer/copy/stack_bounds.h"
#include "tests/support/testing.h"

enum {
    TOP = 1 << 30,
    DEPTH = 1 << 20,
    ELSEWHERE = 1 << 28,
};

TEST(the_window_grows_up_to_the_limit)
{
    struct stack_bounds bounds = {0};
    for (unsigned round = 0; round < 10; round++)
        stack_bounds_grow(&bounds, round);
    struct copy_plan plan = stack_bounds_plan(&bounds, ELSEWHERE, 0, true);
    assert_int_equal(plan.bytes, MAX_COPY_BYTES);
    assert_false(plan.limited);
}

TEST(a_deep_stack_does_not_enlarge_the_copy_of_a_shallow_one)
{
    struct stack_bounds bounds = {0};
    size_t first_bytes = stack_bounds_plan(&bounds, ELSEWHERE, 0, false).bytes;
    stack_bounds_grow(&bounds, 0);
    stack_bounds_learn(&bounds, (struct stack_extent){TOP - DEPTH, TOP});
    assert_int_equal(stack_bounds_plan(&bounds, TOP - DEPTH, 0, true).bytes, DEPTH);
    assert_int_equal(stack_bounds_plan(&bounds, TOP - 100, 0, true).bytes, 100);
    assert_int_equal(stack_bounds_plan(&bounds, ELSEWHERE, 0, true).bytes, first_bytes);
}

TEST(the_first_window_is_wide_only_where_nothing_hints_at_the_top)
{
    struct stack_bounds bounds = {0};
    assert_int_equal(stack_bounds_plan(&bounds, ELSEWHERE, 0, true).bytes, 512 << 10);
    assert_int_equal(stack_bounds_plan(&bounds, ELSEWHERE, 0, false).bytes, 32 << 10);
    assert_int_equal(stack_bounds_plan(&bounds, TOP - 100, TOP, true).bytes, 100);
}

TEST(many_complaints_about_one_window_enlarge_it_once)
{
    struct stack_bounds bounds = {0};
    for (unsigned round = 0; round < 10; round++)
        stack_bounds_grow(&bounds, 0);
    assert_int_equal(stack_bounds_plan(&bounds, ELSEWHERE, 0, false).bytes, 512 << 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_window_grows_up_to_the_limit),
        cmocka_unit_test(a_deep_stack_does_not_enlarge_the_copy_of_a_shallow_one),
        cmocka_unit_test(the_first_window_is_wide_only_where_nothing_hints_at_the_top),
        cmocka_unit_test(many_complaints_about_one_window_enlarge_it_once),
    };
    return run_test_group(tests);
}
