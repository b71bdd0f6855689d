#include "symbolize/views/id_lists.h"
#include "tests/support/testing.h"

TEST(ranks_are_listed_in_order_with_runs_as_ranges)
{
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(uint32_t));
    g_array_append_vals(ranks, ((uint32_t[]){9, 2, 0, 1, 2, 5, 6}), 7);
    g_autofree char *phrase = rank_phrase(ranks);
    assert_string_equal(phrase, "ranks 0-2, 5, 6, 9");

    for (uint32_t rank = 100; rank < 2100; rank += 2)
        g_array_append_val(ranks, rank);
    g_autofree char *shortened = rank_phrase(ranks);
    assert_matches(shortened, "^ranks 0-2, .{90,120}[0-9], \\.\\.\\. \\(1,006 in all\\)$");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_are_listed_in_order_with_runs_as_ranges),
    };
    return run_test_group(tests);
}
