/* Frames of code that has no call-frame table. */
#include "lib/arch/architecture.h"
#include "tests/support/testing.h"

enum {
    START = 0x1000,
    RSI = 4,
    RDI = 5,
    RBP = 6,
    RSP = 7,
};

static struct traced_frame frame;

static bool trace_bytes(const char *bytes, size_t length, unsigned offset, uint64_t entry)
{
    struct trace_query query = {
        .code = {START, (const uint8_t *)bytes, length}, .pc = START + offset, .entry = entry};
    return architecture_x86_64.trace_frame(&architecture_x86_64, &query, &frame);
}

#define trace(code, offset, entry) trace_bytes(code, sizeof(code) - 1, offset, entry)

static void expect_base(bool found, unsigned number, int64_t offset)
{
    assert_true(found);
    assert_int_equal(frame.base_register, number);
    assert_int_equal(frame.base_offset, offset);
}

TEST(each_instruction_of_a_lazy_plt_has_its_frame)
{
    /* push GOT+8; jmp *GOT+16; nop; and an entry: jmp *SLOT; push $0; jmp to the start */
    const char plt[] = "\xff\x35\0\0\0\0\xff\x25\0\0\0\0\x0f\x1f\x40\0"
                       "\xff\x25\0\0\0\0\x68\0\0\0\0\xe9\xe0\xff\xff\xff";
    expect_base(trace(plt, 16, 0), RSP, 8);
    expect_base(trace(plt, 22, 0), RSP, 8);
    expect_base(trace(plt, 27, 0), RSP, 16);
    expect_base(trace(plt, 0, 0), RSP, 16);
    expect_base(trace(plt, 6, 0), RSP, 24);
}

TEST(a_half_built_frame_is_found_from_either_end)
{
    /* push %rbp; mov %rsp, %rbp; sub %rax, %rsp; leave; ret */
    const char code[] = "\x55\x48\x89\xe5\x48\x29\xc4\xc9\xc3";
    for (uint64_t entry = 0; entry <= START; entry += START) {
        expect_base(trace(code, 0, entry), RSP, 8);
        expect_base(trace(code, 1, entry), RSP, 16);
        expect_base(trace(code, 7, entry), RBP, 16);
        assert_int_equal(frame.saved_at[RBP], -16);
        expect_base(trace(code, 8, entry), RSP, 8);
    }
}

TEST(a_call_that_never_returns_does_not_lead_into_the_next_function)
{
    /* push %rax; call; and then push %rbp; pop %rbp; ret */
    assert_false(trace("\x50\xe8\0\1\0\0\x55\x5d\xc3", 1, 0));
}

TEST(an_endless_loop_needs_the_entry)
{
    const char code[] = "\x50\xeb\xfe"; /* push %rax; jmp . */
    assert_false(trace(code, 1, 0));
    expect_base(trace(code, 1, START), RSP, 16);
}

TEST(random_bytes_give_a_usable_frame_or_none)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 3000; round++) {
        char code[64];
        for (size_t index = 0; index < sizeof code; index++)
            code[index] = (char)g_rand_int(random);
        if (trace_bytes(code, sizeof code, round % 16, round % 2 ? START : 0))
            assert_true(frame.base_register < architecture_x86_64.register_count);
    }
}

static bool was_interrupted(const char *code, uint64_t source, uint64_t destination)
{
    struct registers registers = {.value = {[RSI] = source, [RDI] = destination}};
    return architecture_x86_64.was_interrupted(
        (struct memory_range){START, (const uint8_t *)code, strlen(code)}, &registers);
}

TEST(a_string_instruction_has_faulted_only_at_the_start_of_a_page)
{
    const char *rep_movsb = "\xf3\xa4", *rep_stosq = "\xf3\x48\xab", *store = "\x88\x07",
               *movss = "\xf3\x0f\x11\x07";
    assert_true(was_interrupted(rep_movsb, 0x5100, 0x7200));
    assert_true(was_interrupted(rep_stosq, 0x5100, 0x7200));
    assert_false(was_interrupted(rep_movsb, 0x5100, 0x7000));
    assert_false(was_interrupted(rep_movsb, 0x5000, 0x7200));
    assert_false(was_interrupted(store, 0x5100, 0x7200));
    assert_false(was_interrupted(movss, 0x5100, 0x7200));
    assert_false(was_interrupted("\xf3", 0x5100, 0x7200));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_of_a_lazy_plt_has_its_frame),
        cmocka_unit_test(a_half_built_frame_is_found_from_either_end),
        cmocka_unit_test(a_call_that_never_returns_does_not_lead_into_the_next_function),
        cmocka_unit_test(an_endless_loop_needs_the_entry),
        cmocka_unit_test(a_string_instruction_has_faulted_only_at_the_start_of_a_page),
        cmocka_unit_test(random_bytes_give_a_usable_frame_or_none),
    };
    return run_test_group(tests);
}
