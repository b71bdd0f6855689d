/* The cached unwinder, on stacks and code made of arrays. */
#include <dwarf.h>

#include "lib/arch/x86/x86.h"
#include "sampler/unwind/unwind.h"
#include "tests/support/testing.h"

/* Each function of the made-up program is one page, and has one rule. */
enum {
    ENTRY = 0x1000,
    PLAIN = 0x2000,
    FRAMED = 0x3000,
    RULELESS = 0x4000,
    TRAMPOLINE = 0x5000,
    GENERATED = 0x6000,
    UNMAPPED = 0x7000,
    INSIDE = 0x10,                /* the offset of an address that follows a call */
    MISDESCRIBED = PLAIN + 0x800, /* where the rule of that function is wrong */
    STACK = 0x100000,
    LOWER_STACK = 0x80000,
    RBP = 6,
    RSP = 7,
    RIP = 16,
};

static struct frame_size framed_size;
static uint64_t initial_sp;
static enum clone_side clone_side;
static struct memory_range second_range;
static struct call_stack result;

static struct rule rule_at(const void *context G_GNUC_UNUSED, uint64_t address)
{
    /* A signal frame with the interrupted sp and pc on top. */
    static Dwarf_Op saved_sp[] = {{.atom = DW_OP_breg7}, {.atom = DW_OP_deref}};
    static Dwarf_Op saved_pc[] = {{.atom = DW_OP_breg7, .number = 8}};
    static struct general_rule trampoline = {true, {saved_sp, 2}, {[RIP] = {saved_pc, 1}}};
    switch (address & ~UINT64_C(0xfff)) {
    case ENTRY:
        return (struct rule){.kind = RULE_OUTERMOST};
    case PLAIN:
        return (struct rule){RULE_SIMPLE, RSP, 1, .cfa_offset = 8, .saves = {{RIP, -1}}};
    case FRAMED:
        return (struct rule){RULE_SIMPLE, RBP, 2, .cfa_offset = 16,
                             .saves = {{RIP, -1}, {RBP, -2}}};
    case RULELESS:
        return (struct rule){.kind = RULE_NONE};
    case GENERATED:
        return (struct rule){.kind = RULE_GENERATED};
    case TRAMPOLINE:
        return (struct rule){.kind = RULE_GENERAL, .general = &trampoline};
    default:
        return (struct rule){.kind = RULE_UNMAPPED};
    }
}

static struct function_frame frame_at(const void *context G_GNUC_UNUSED, uint64_t address)
{
    return (struct function_frame){address & ~UINT64_C(0xfff), framed_size};
}

/* PLAIN calls FRAMED directly; every other call is through a pointer. */
static struct call_site call_before(const void *context G_GNUC_UNUSED, uint64_t address)
{
    if (address >= UNMAPPED || address % 0x1000 != INSIDE)
        return (struct call_site){.kind = CALL_NONE};
    return address == PLAIN + INSIDE ? (struct call_site){CALL_DIRECT, FRAMED}
                                     : (struct call_site){.kind = CALL_INDIRECT};
}

/* The instructions of GENERATED and MISDESCRIBED show a frame of three words. */
static bool analyze_at(const void *context G_GNUC_UNUSED, uint64_t pc,
                       bool follows_call G_GNUC_UNUSED, struct frame_layout *frame)
{
    *frame = (struct frame_layout){.cfa_register = RSP, .cfa_offset = 24, .saved_at[RIP] = -8};
    return (pc & ~UINT64_C(0xfff)) == GENERATED || pc == MISDESCRIBED;
}

static bool analyze_host(const void *context G_GNUC_UNUSED, uint64_t entry G_GNUC_UNUSED,
                         struct frame_layout *frame G_GNUC_UNUSED)
{
    return false;
}

static uint64_t read_constant(const void *context G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED)
{
    return 0;
}

static bool is_trap(const void *context G_GNUC_UNUSED, uint64_t address G_GNUC_UNUSED)
{
    return false;
}

/* An fp of 0 is not known. initial_sp, clone_side and second_range count for one call. */
static void unwind_words(uint64_t pc, uint64_t fp, const uint64_t *words, size_t count)
{
    struct snapshot snapshot = {
        .architecture = &architecture_x86_64,
        .ranges = {{STACK, (const uint8_t *)words, count * sizeof *words}, second_range},
        .initial_sp = initial_sp,
        .clone_side = clone_side,
    };
    registers_set(&snapshot.registers, RIP, pc);
    registers_set(&snapshot.registers, RSP, STACK);
    if (fp)
        registers_set(&snapshot.registers, RBP, fp);
    struct rule_cache *cache = rule_cache_create();
    unwind(&snapshot,
           &(struct code){1, NULL, rule_at, frame_at, call_before, analyze_at, analyze_host,
                          read_constant, .is_trap = is_trap},
           cache, &result);
    rule_cache_destroy(cache);
    initial_sp = 0;
    second_range = (struct memory_range){0};
    clone_side = CLONE_NEITHER;
}

#define WORDS(...) (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)

static void expect(enum stack_end end, const uint64_t *addresses, size_t count)
{
    assert_int_equal(result.end, end);
    assert_int_equal(result.depth, count);
    assert_memory_equal(result.addresses, addresses, count * sizeof *addresses);
}

#define CALL_IN(function) ((function) + INSIDE - 1)

TEST(callers_are_given_by_an_address_inside_their_call)
{
    unwind_words(PLAIN, STACK + 16, WORDS(FRAMED + INSIDE, 0, 0, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(PLAIN, CALL_IN(FRAMED), CALL_IN(ENTRY)));
}

TEST(every_cut_has_its_reason)
{
    unwind_words(PLAIN, 0, WORDS(PLAIN + INSIDE));
    expect(STACK_COPY_ENDED, WORDS(PLAIN, CALL_IN(PLAIN)));
    unwind_words(PLAIN, 0, WORDS(UNMAPPED + INSIDE));
    expect(STACK_BAD_FRAME, WORDS(PLAIN));
    assert_true(result.left_known_code);
    unwind_words(FRAMED, STACK, WORDS(STACK, FRAMED + INSIDE));
    expect(STACK_BAD_FRAME, WORDS(FRAMED, CALL_IN(FRAMED)));
}

TEST(a_stack_beyond_the_depth_limit_is_cut_there)
{
    static uint64_t words[RECORD_MAX_STACK_DEPTH + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(words); index++)
        words[index] = PLAIN + INSIDE;
    unwind_words(PLAIN, 0, words, G_N_ELEMENTS(words));
    assert_int_equal(result.end, STACK_TOO_DEEP);
    assert_int_equal(result.depth, RECORD_MAX_STACK_DEPTH);
}

TEST(without_a_rule_the_frame_pointer_is_followed_only_to_a_call)
{
    unwind_words(RULELESS, STACK, WORDS(0, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(RULELESS, CALL_IN(ENTRY)));
    unwind_words(RULELESS, STACK, WORDS(0, ENTRY + 1));
    expect(STACK_NO_RULE, WORDS(RULELESS));
}

TEST(an_interrupted_frame_keeps_its_exact_address)
{
    unwind_words(PLAIN, 0, WORDS(TRAMPOLINE + 1, STACK + 24, PLAIN, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(PLAIN, TRAMPOLINE + 1, PLAIN, CALL_IN(ENTRY)));
}

TEST(a_signal_frame_that_leads_to_itself_ends)
{
    unwind_words(TRAMPOLINE, 0, WORDS(STACK, TRAMPOLINE));
    assert_int_equal(result.end, STACK_BAD_FRAME);
}

TEST(a_known_frame_size_steps_over_stale_return_addresses)
{
    framed_size = (struct frame_size){16, true};
    unwind_words(FRAMED, 0, WORDS(0, PLAIN + INSIDE, 0, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(FRAMED, CALL_IN(ENTRY)));
}

TEST(an_unknown_frame_size_needs_exactly_one_direct_call)
{
    framed_size = (struct frame_size){0};
    unwind_words(FRAMED, 0, WORDS(0, RULELESS + INSIDE, 0, PLAIN + INSIDE, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(FRAMED, CALL_IN(PLAIN), CALL_IN(ENTRY)));
    unwind_words(FRAMED, 0, WORDS(0, PLAIN + INSIDE, 0, PLAIN + INSIDE, ENTRY + INSIDE));
    expect(STACK_UNKNOWN_REGISTER, WORDS(FRAMED));
}

TEST(garbage_never_yields_a_frame_outside_the_code)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    unsigned callers = 0;
    for (int round = 0; round < 2000; round++) {
        uint64_t words[24];
        for (size_t index = 0; index < G_N_ELEMENTS(words); index++)
            words[index] = g_rand_boolean(random)
                               ? STACK + g_rand_int_range(random, -8, 200)
                               : g_rand_int_range(random, 0, 8) * 0x1000 + INSIDE;
        unwind_words(PLAIN, words[0], words, G_N_ELEMENTS(words));
        assert_int_not_equal(result.end, STACK_TOO_DEEP);
        callers += result.depth - 1;
        /* Only a frame that a signal has interrupted may be at any address. */
        for (unsigned index = 1; index < result.depth; index++)
            assert_true(rule_at(NULL, result.addresses[index]).kind != RULE_UNMAPPED ||
                        rule_at(NULL, result.addresses[index - 1]).kind == RULE_GENERAL);
    }
    assert_true(callers >= 500);
}

TEST(a_frame_size_is_not_added_to_a_guessed_stack_pointer)
{
    const uint64_t stale = PLAIN + INSIDE;
    unwind_words(GENERATED, STACK,
                 WORDS(STACK + 48, GENERATED + INSIDE, 0, 0, stale, 0, 0, ENTRY + INSIDE));
    expect(STACK_NO_RULE, WORDS(GENERATED, CALL_IN(GENERATED)));
}

TEST(a_frame_without_a_rule_is_outermost_only_where_exec_left_the_stack)
{
    initial_sp = STACK + 8 + 16;
    unwind_words(PLAIN, 0, WORDS(RULELESS + INSIDE));
    expect(STACK_WHOLE, WORDS(PLAIN, CALL_IN(RULELESS)));
    initial_sp = STACK + 8 + 24;
    unwind_words(PLAIN, 0, WORDS(RULELESS + INSIDE));
    expect(STACK_UNKNOWN_REGISTER, WORDS(PLAIN, CALL_IN(RULELESS)));
}

TEST(both_sides_of_clone_are_whole_in_the_gap_of_its_table)
{
    clone_side = CLONE_CHILD_SIDE;
    unwind_words(RULELESS, 0, WORDS(ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(RULELESS));
    /* The system call is the last instruction of FRAMED. */
    clone_side = CLONE_PARENT_SIDE;
    unwind_words(RULELESS, STACK, WORDS(0, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(RULELESS - 3, CALL_IN(ENTRY)));
}

TEST(a_pointer_leads_to_a_caller_on_a_lower_stack)
{
    const uint64_t other[] = {0, ENTRY + INSIDE};
    second_range = (struct memory_range){LOWER_STACK, (const uint8_t *)other, sizeof other};
    unwind_words(FRAMED, LOWER_STACK, WORDS(0));
    expect(STACK_WHOLE, WORDS(FRAMED, CALL_IN(ENTRY)));
    assert_int_equal(result.missed_link.target, 0);
}

TEST(a_link_out_of_the_copy_is_described_by_its_place)
{
    unwind_words(FRAMED, STACK, WORDS(LOWER_STACK, FRAMED + INSIDE));
    expect(STACK_COPY_ENDED, WORDS(FRAMED, CALL_IN(FRAMED)));
    assert_int_equal(result.missed_link.target, LOWER_STACK + 8);
    assert_int_equal(result.missed_link.pc, FRAMED + INSIDE);
    assert_int_equal(result.missed_link.offset, -8);
}

TEST(a_step_against_the_table_counts_only_in_a_whole_stack)
{
    unwind_words(MISDESCRIBED, 0, WORDS(PLAIN + 1, 0, PLAIN + INSIDE, ENTRY + INSIDE));
    expect(STACK_WHOLE, WORDS(MISDESCRIBED, CALL_IN(PLAIN), CALL_IN(ENTRY)));
    unwind_words(MISDESCRIBED, 0,
                 WORDS(PLAIN + 1, 0, PLAIN + INSIDE, UNMAPPED + 1, ENTRY + INSIDE));
    expect(STACK_BAD_FRAME, WORDS(MISDESCRIBED));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(callers_are_given_by_an_address_inside_their_call),
        cmocka_unit_test(every_cut_has_its_reason),
        cmocka_unit_test(a_stack_beyond_the_depth_limit_is_cut_there),
        cmocka_unit_test(without_a_rule_the_frame_pointer_is_followed_only_to_a_call),
        cmocka_unit_test(an_interrupted_frame_keeps_its_exact_address),
        cmocka_unit_test(a_signal_frame_that_leads_to_itself_ends),
        cmocka_unit_test(a_known_frame_size_steps_over_stale_return_addresses),
        cmocka_unit_test(an_unknown_frame_size_needs_exactly_one_direct_call),
        cmocka_unit_test(garbage_never_yields_a_frame_outside_the_code),
        cmocka_unit_test(a_frame_size_is_not_added_to_a_guessed_stack_pointer),
        cmocka_unit_test(a_frame_without_a_rule_is_outermost_only_where_exec_left_the_stack),
        cmocka_unit_test(both_sides_of_clone_are_whole_in_the_gap_of_its_table),
        cmocka_unit_test(a_pointer_leads_to_a_caller_on_a_lower_stack),
        cmocka_unit_test(a_link_out_of_the_copy_is_described_by_its_place),
        cmocka_unit_test(a_step_against_the_table_counts_only_in_a_whole_stack),
    };
    return run_test_group(tests);
}
