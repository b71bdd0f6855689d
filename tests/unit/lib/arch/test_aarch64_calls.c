/* What the code around a stopped AArch64 thread shows of its system call, and of its callers. */
#include "lib/arch/aarch64/aarch64.h"
#include "tests/support/testing.h"

#define SVC 0xd4000001
#define NOP 0xd503201f
#define MOV_X8_WRITE 0xd2800808
#define MOV_W8_EXIT 0x52800ba8
#define CODE(...)                                                                                  \
    ((struct memory_range){START, (const uint8_t *)(const uint32_t[]){__VA_ARGS__},                \
                           sizeof((const uint32_t[]){__VA_ARGS__})})

enum {
    START = 0x1000,
    WRITE = 64,
};

static const struct architecture *const arm = &architecture_aarch64;

TEST(a_thread_is_at_its_call_or_after_it)
{
    assert_int_equal(arm->call_place(CODE(NOP, MOV_X8_WRITE, SVC), START + 8, WRITE),
                     PLACE_AT_CALL);
    assert_int_equal(arm->call_place(CODE(MOV_X8_WRITE, SVC, NOP), START + 8, WRITE),
                     PLACE_AFTER_CALL);
    assert_int_equal(arm->call_place(CODE(NOP, SVC, NOP), START + 8, WRITE), PLACE_AFTER_CALL);
    assert_int_equal(arm->call_place(CODE(SVC, NOP, NOP), START + 8, WRITE), PLACE_ELSEWHERE);
    assert_int_equal(arm->call_place((struct memory_range){0}, START, WRITE), PLACE_ELSEWHERE);
}

TEST(a_function_that_follows_another_call_is_in_none)
{
    assert_int_equal(arm->call_place(CODE(MOV_W8_EXIT, SVC, NOP), START + 8, WRITE),
                     PLACE_ELSEWHERE);
}

TEST(a_jump_past_a_call_is_found)
{
    const uint32_t cbz_over_two = 0xb4000062;
    assert_true(arm->jumps_to(CODE(cbz_over_two, MOV_X8_WRITE, SVC, NOP), START + 12));
    assert_false(arm->jumps_to(CODE(NOP, cbz_over_two, SVC, NOP, NOP), START + 12));
}

TEST(a_function_is_left_by_its_calls_and_by_jumps_beyond_its_end)
{
    const uint32_t bl_ahead = 0x94000040, blr = 0xd63f0020, b_next = 0x14000001, b_far = 0x14000100;
    g_autoptr(GArray) exits = g_array_new(false, false, sizeof(struct function_exit));
    arm->find_exits(CODE(bl_ahead, blr, b_next, b_far), exits);
    const struct function_exit wanted[] = {{START + 0x100, START + 4}, {START + 0x40c, 0}};
    assert_int_equal(exits->len, G_N_ELEMENTS(wanted));
    assert_memory_equal(exits->data, wanted, sizeof wanted);
}

TEST(a_repair_waits_in_ppoll)
{
    struct call_memory memory = {.address = START};
    struct pollfd request = {7, POLLOUT, 0};
    struct raw_call call = arm->poll_call(arm, request, 2500, &memory);
    assert_string_equal(arm->call_names[call.number], "ppoll");
    assert_memory_equal(memory.bytes + call.arguments[0] - START, &request, sizeof request);
    const int64_t timeout[] = {2, 500000000};
    assert_memory_equal(memory.bytes + call.arguments[2] - START, timeout, sizeof timeout);
    assert_int_equal(arm->poll_call(arm, request, -1, &memory).arguments[2], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_is_at_its_call_or_after_it),
        cmocka_unit_test(a_function_that_follows_another_call_is_in_none),
        cmocka_unit_test(a_jump_past_a_call_is_found),
        cmocka_unit_test(a_function_is_left_by_its_calls_and_by_jumps_beyond_its_end),
        cmocka_unit_test(a_repair_waits_in_ppoll),
    };
    return run_test_group(tests);
}
