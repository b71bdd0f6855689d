/* The kernel's frames of a sample, from what procfs gave. */
#include "sampler/kernel_stack.h"
#include "tests/support/testing.h"

#define LINE(name) "[<0>] " name "+0x1d/0x2a0\n"
#define IN_CALL LINE("do_syscall_64") LINE("entry_SYSCALL_64_after_hwframe")
#define CALL_FRAMES "do_syscall_64 entry_SYSCALL_64_after_hwframe "
#define TIMER LINE("sysvec_apic_timer_interrupt") LINE("asm_sysvec_apic_timer_interrupt")

TEST(only_the_frames_of_the_threads_own_work_are_kept)
{
    static const struct {
        const char *text;
        enum kernel_entry entry;
        const char *frames;
    } cases[] = {
        {"", ENTRY_OTHER, ""},
        {"", ENTRY_PAGE_FAULT, "[page fault] "},
        {LINE("pipe_read") IN_CALL, ENTRY_OTHER, "pipe_read " CALL_FRAMES},
        {"[<0>] jbd2_log_wait_commit.part.0+0xb0/0x120 [jbd2]\n" IN_CALL, ENTRY_OTHER,
         "jbd2_log_wait_commit.part.0 " CALL_FRAMES},
        {"[<0>] 0xffffffffc0001000\n" IN_CALL, ENTRY_OTHER, CALL_FRAMES},
        {LINE("irqentry_exit_to_user_mode") TIMER, ENTRY_NONE, ""},
        {LINE("asm_an_unknown_interrupt"), ENTRY_NONE, ""},
        {LINE("exit_to_user_mode_loop") LINE("syscall_exit_to_user_mode") IN_CALL, ENTRY_OTHER,
         CALL_FRAMES},
        {LINE("irqentry_exit") TIMER LINE("read_zero") IN_CALL, ENTRY_OTHER,
         "read_zero " CALL_FRAMES},
        {LINE("__fput") LINE("exit_to_user_mode_loop") IN_CALL, ENTRY_OTHER,
         "__fput exit_to_user_mode_loop " CALL_FRAMES},
        {LINE("irqentry_exit") LINE("asm_exc_page_fault"), ENTRY_NONE,
         "asm_exc_page_fault [page fault] "},
        {LINE("asm_exc_page_fault") IN_CALL, ENTRY_OTHER, "asm_exc_page_fault " CALL_FRAMES},
        {LINE("do_notify_resume") LINE("el0_da") LINE("el0t_64_sync_handler") LINE("el0t_64_sync"),
         ENTRY_NONE, "el0_da el0t_64_sync_handler el0t_64_sync [page fault] "},
        {LINE("do_notify_resume") LINE("el0_svc") LINE("el0t_64_sync"), ENTRY_OTHER,
         "el0_svc el0t_64_sync "},
        {LINE("do_notify_resume") LINE("el0_interrupt") LINE("el0t_64_irq"), ENTRY_NONE, ""},
        {LINE("lruvec_stat_mod_folio") LINE("srso_return_thunk"), ENTRY_PAGE_FAULT,
         "[page fault] "},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(cases); index++) {
        struct kernel_stack stack;
        kernel_stack_build(&stack, cases[index].text, cases[index].entry);
        g_autoptr(GString) frames = g_string_new(NULL);
        for (unsigned depth = 0; depth < stack.depth; depth++)
            g_string_append_printf(frames, "%s ", stack.names[depth]);
        assert_string_equal(frames->str, cases[index].frames);
    }
}

TEST(a_deep_stack_leaves_room_for_its_page_fault)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned line = 0; line < 2 * RECORD_MAX_KERNEL_DEPTH; line++)
        g_string_append(text, LINE("deeper"));
    struct kernel_stack stack;
    kernel_stack_build(&stack, text->str, ENTRY_PAGE_FAULT);
    assert_int_equal(stack.depth, RECORD_MAX_KERNEL_DEPTH);
    assert_string_equal(stack.names[stack.depth - 1], RECORD_PAGE_FAULT);
}

TEST(a_wchan_is_a_name_or_nothing)
{
    char name[KERNEL_NAME_BYTES];
    assert_false(parse_kernel_name("", name));
    assert_false(parse_kernel_name("0", name));
    assert_true(parse_kernel_name("do_wait", name));
    assert_string_equal(name, "do_wait");
    g_autofree char *too_long = g_strnfill(2 * KERNEL_NAME_BYTES, 'x');
    assert_true(parse_kernel_name(too_long, name));
    assert_string_equal(name, too_long + KERNEL_NAME_BYTES + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_frames_of_the_threads_own_work_are_kept),
        cmocka_unit_test(a_deep_stack_leaves_room_for_its_page_fault),
        cmocka_unit_test(a_wchan_is_a_name_or_nothing),
    };
    return run_test_group(tests);
}
