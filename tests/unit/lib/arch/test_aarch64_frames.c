/* The layouts of frames, as read from A64 instructions on any machine. */
#include "lib/arch/aarch64/aarch64.h"
#include "tests/support/testing.h"

#define CODE(...)                                                                                  \
    ((struct memory_range){START, (const uint8_t *)(const uint32_t[]){__VA_ARGS__},                \
                           sizeof((const uint32_t[]){__VA_ARGS__})})
#define RET 0xd65f03c0

enum {
    START = 0x1000
};

static const struct architecture *const arm = &architecture_aarch64;

static struct frame_layout layout_at(struct memory_range code, unsigned instruction, uint64_t entry)
{
    struct frame_query query = {code, START + instruction * AARCH64_INSTRUCTION_BYTES,
                                .entry = entry};
    struct frame_layout frame;
    assert_true(arm->analyze_frame(arm, &query, &frame));
    return frame;
}

static void expect_frameless(struct frame_layout frame, int64_t pushed_bytes)
{
    assert_int_equal(frame.cfa_register, AARCH64_SP);
    assert_int_equal(frame.cfa_offset, pushed_bytes);
    assert_int_equal(frame.return_register, AARCH64_LR);
}

TEST(a_signed_frame_is_found_from_either_end)
{
    /* paciasp; stp x29, x30, [sp, -32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 32; autiasp */
    struct memory_range code =
        CODE(0xd503233f, 0xa9be7bfd, 0x910003fd, 0xd63f0000, 0xa8c27bfd, 0xd50323bf, RET);
    for (uint64_t entry = 0; entry <= START; entry += START) {
        expect_frameless(layout_at(code, 1, entry), 0);
        assert_int_equal(layout_at(code, 3, entry).cfa_offset, 32);
        assert_int_equal(layout_at(code, 3, entry).saved_at[AARCH64_PC], -24);
        expect_frameless(layout_at(code, 5, entry), 0);
    }
}

/* In the second round, the link register is that of the loop's own call. */
TEST(a_return_address_that_was_moved_is_taken_from_its_copy)
{
    /* stp x20, x29, [sp, -32]!; mov x20, x30; 1: blr x19; cbnz x0, 1b; mov x30, x20;
     * ldp x20, x29, [sp], 32 */
    struct memory_range code =
        CODE(0xa9be77f4, 0xaa1e03f4, 0xd63f0260, 0xb5ffffe0, 0xaa1403fe, 0xa8c277f4, RET);
    expect_frameless(layout_at(code, 1, START), 32);
    assert_int_equal(layout_at(code, 2, START).return_register, 20);
    expect_frameless(layout_at(code, 6, START), 0);
}

TEST(stubs_and_veneers_have_no_frame)
{
    /* adrp x16, far; ldr x17, [x16, 24]; add x16, x16, 24; br x17 */
    struct memory_range stub = CODE(0x90100010, 0xf9400e11, 0x91006210, 0xd61f0220);
    /* adrp x16, far; add x16, x16, 24; br x16 */
    struct memory_range veneer = CODE(0x90100010, 0x91006210, 0xd61f0200);
    for (unsigned instruction = 0; instruction < 3; instruction++) {
        expect_frameless(layout_at(stub, instruction, 0), 0);
        expect_frameless(layout_at(veneer, instruction, 0), 0);
    }
    assert_int_equal(arm->decode_stub(arm, stub, 0).key, START + 0x20000000 + 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signed_frame_is_found_from_either_end),
        cmocka_unit_test(a_return_address_that_was_moved_is_taken_from_its_copy),
        cmocka_unit_test(stubs_and_veneers_have_no_frame),
    };
    return run_test_group(tests);
}
