#include <string.h>

#include "sampler/target/procfs/socket_list.h"
#include "sampler/target/procfs/text.h"
#include "tests/support/testing.h"

#define STAT_AFTER_NAME                                                                            \
    " S 7 9 9 0 -1 4194560 1 0 0 0 30 12 0 0 20 0 3 0 100 8 2 18446744073709551615 4096 8192 "     \
    "140000 0 0 0 0 0 0 0 0 0 17 5 0 0 0 0 0\n"

TEST(a_name_may_hold_anything)
{
    struct task_stat stat;
    assert_true(parse_stat("42 (a) R 1 (\nb)" STAT_AFTER_NAME, &stat));
    assert_string_equal(stat.name, "a) R 1 (\nb");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent_pid, 7);
    assert_int_equal(stat.usage.user_ticks, 30);
    assert_int_equal(stat.usage.kernel_ticks, 12);
    assert_int_equal(stat.usage.minor_faults, 1);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.image.initial_sp, 140000);
    assert_int_equal(stat.core, 5);
    assert_false(stat.kernel_thread);
}

TEST(the_sched_file_gives_the_last_switch_to_the_nanosecond)
{
    struct task_switches switches;
    const char *text = "\nse.exec_start  (42, #threads: 1)\n"
                       "-------------------------------------------------------------------\n"
                       "se.exec_start                                :        122721.040053\n"
                       "se.vruntime                                  :            -1.000000\n"
                       "se.sum_exec_runtime                          :             0.262802\n"
                       "nr_switches                                  :                   12\n"
                       "nr_voluntary_switches                        :                    5\n"
                       "nr_involuntary_switches                      :                    7\n";
    assert_true(parse_sched(text, &switches));
    assert_int_equal(switches.charged_at_ns, 122721040053);
    assert_true(switches.virtual_runtime_ns == -1000000);
    assert_int_equal(switches.sleeps, 5);
    assert_int_equal(switches.preemptions, 7);
    for (size_t length = 0; length < strlen(text) - 1; length++) {
        g_autofree char *part = g_strndup(text, length);
        assert_false(parse_sched(part, &switches));
    }
}

TEST(the_syscall_file_has_three_forms)
{
    struct task_call call;
    assert_true(parse_syscall("running\n", &call));
    assert_true(call.running);
    assert_true(parse_syscall("-1 0x7ffc00 0x401000\n", &call));
    assert_int_equal(call.number, -1);
    assert_int_equal(call.sp, 0x7ffc00);
    assert_true(
        parse_syscall("232 0x5 0x1 0x2 0xffffffffffffffff 0x4 0x6 0x7ffc00 0x401000\n", &call));
    assert_int_equal(call.number, 232);
    assert_int_equal(call.arguments[3], UINT64_MAX);
    assert_int_equal(call.pc, 0x401000);
    assert_false(parse_syscall("232 0x5\n", &call));
}

TEST(a_mapped_path_keeps_its_spaces)
{
    struct maps_entry entry;
    assert_true(parse_maps_line("1000-3000 r-xp 00002000 fe:01 77     /my libs/a b.so", &entry));
    assert_string_equal(entry.path, "/my libs/a b.so");
    assert_true(entry.executable);
    assert_int_equal(entry.file_offset, 0x2000);
    assert_int_equal(entry.inode, 77);
    assert_true(parse_maps_line("1000-3000 rw-p 00000000 00:00 0 ", &entry));
    assert_string_equal(entry.path, "");
    assert_false(entry.executable);
}

TEST(a_status_key_matches_whole_and_at_the_start_of_a_line)
{
    const char *status = "Name:\tPid:\t1\nTracerPid:\t2\nPid:\t3\nSeccomp_filters:\t4\n";
    assert_int_equal(parse_status_number(status, "Pid"), 3);
    assert_int_equal(parse_status_number(status, "Seccomp"), -1);
}

TEST(text_cut_short_is_refused)
{
    const char *whole = "42 (name)" STAT_AFTER_NAME;
    for (size_t length = 0; length < (size_t)(strstr(whole, " 17 ") - whole); length++) {
        g_autofree char *text = g_strndup(whole, length);
        assert_false(parse_stat(text, &(struct task_stat){0}));
        assert_false(parse_maps_line(text, &(struct maps_entry){0}));
    }
    assert_false(parse_schedstat("1 2", &(struct task_clock){0}));
}

static void expect_socket(const char *list, const char *line, const char *expected)
{
    uint32_t inode;
    g_autofree char *name = parse_socket_line(line, list, &inode);
    assert_string_equal(name ?: "none", expected);
    if (name)
        assert_int_equal(inode, 77);
}

TEST(sockets_are_named_by_their_addresses)
{
#define REST " 01 00000000:00000000 00:00000000 00000000     0        0 77 1 0000000000000000"
    expect_socket("tcp", "   0: 0100007F:1F90 0200000A:1538" REST,
                  "tcp 127.0.0.1:8080 -> 10.0.0.2:5432");
    expect_socket("udp", "1234: 00000000:0035 00000000:0000" REST, "udp 0.0.0.0:53");
    expect_socket(
        "tcp6",
        "0: 00000000000000000000000001000000:0050 0000000000000000FFFF00000100007F:0051" REST,
        "tcp [::1]:80 -> 127.0.0.1:81");
    expect_socket("tcp",
                  "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt",
                  "none");
    expect_socket("tcp", "0: 0100007:1F90 0200000A:1538" REST, "none");
    expect_socket("unix", "0000000000000000: 00000003 00000000 00000000 0001 03    77 /run/a b",
                  "unix /run/a b");
    expect_socket("unix", "0000000000000000: 00000003 00000000 00000000 0001 03    77", "unix");
}

TEST(a_nested_id_is_the_last_of_several)
{
    assert_int_equal(parse_nested_id("Name:\tx\nNSpid:\t4021\t37\t2\nNSpgid:\t1\t9\n"), 2);
    assert_int_equal(parse_nested_id("Name:\tx\nNSpid:\t4021\nNSpgid:\t1\t9\n"), 0);
    assert_int_equal(parse_nested_id("Name:\tx\n"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_may_hold_anything),
        cmocka_unit_test(the_sched_file_gives_the_last_switch_to_the_nanosecond),
        cmocka_unit_test(the_syscall_file_has_three_forms),
        cmocka_unit_test(a_mapped_path_keeps_its_spaces),
        cmocka_unit_test(a_status_key_matches_whole_and_at_the_start_of_a_line),
        cmocka_unit_test(text_cut_short_is_refused),
        cmocka_unit_test(sockets_are_named_by_their_addresses),
        cmocka_unit_test(a_nested_id_is_the_last_of_several),
    };
    return run_test_group(tests);
}
