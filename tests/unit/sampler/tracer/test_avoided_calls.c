/* Which kernel stacks show a call that a stop must keep out of, and which calls are reissued. */
#include <errno.h>
#include <linux/bpf.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "lib/arch/x86/x86.h"
#include "sampler/tracer/calls/avoided_calls.h"
#include "tests/support/testing.h"

TEST(calls_on_streams_and_unknown_calls_are_avoided)
{
    static const struct {
        const char *functions, *family;
    } table[] = {
        {"anon_pipe_write vfs_write ksys_write do_syscall_64", "write"},
        {"n_tty_write file_tty_write vfs_write __x64_sys_write do_syscall_64", "write"},
        {"asm_sysvec_apic_timer_interrupt vfs_write ksys_write do_syscall_64", NULL},
        {"shmem_file_read_iter do_iter_readv_writev vfs_readv __x64_sys_preadv", NULL},
        {"unix_stream_recvmsg sock_read_iter do_iter_readv_writev vfs_readv do_readv", NULL},
        {"tcp_sendmsg sock_write_iter vfs_writev do_writev do_syscall_64", "writev"},
        {"tcp_sendmsg __sys_sendto __x64_sys_sendto do_syscall_64", "sendto"},
        {"unix_stream_sendmsg ____sys_sendmsg __sys_sendmsg do_syscall_64", "sendmsg"},
        {"udp_sendmsg ____sys_sendmsg __sys_sendmmsg do_syscall_64", "sendmmsg"},
        {"tcp_recvmsg __sys_recvfrom do_fast_syscall_32", "recvfrom"},
        {"splice_to_socket do_splice_direct do_sendfile do_syscall_64", "sendfile"},
        {"filemap_splice_read do_splice_direct do_sendfile do_syscall_64", "sendfile"},
        {"do_recvmmsg __x64_sys_recvmmsg do_syscall_64", "recvmmsg"},
        {"iter_to_pipe __do_sys_vmsplice do_syscall_64", "splice"},
        {"exit_to_user_mode_loop do_syscall_64", NULL},
        {"irqentry_exit asm_sysvec_apic_timer_interrupt", NULL},
        {"generic_perform_write ext4_buffered_write_iter vfs_write ksys_write", NULL},
        {"shmem_file_write_iter vfs_writev do_writev", NULL},
        {"filemap_read vfs_read ksys_read do_syscall_64", NULL},
        {"do_splice_direct vfs_copy_file_range do_syscall_64", NULL},
        {"futex_wake do_futex __x64_sys_futex+0x8e/0x1d0 do_syscall_64", NULL},
        {"do_sys_openat2 __x64_sys_openat+0x55/0xa0", NULL},
        {"do_futex __ia32_sys_futex_time32+0x8e/0x1d0", NULL},
        {"vfs_statx __do_sys_newstat.isra.0+0x39/0x70", NULL},
        {"kvm_arch_vcpu_ioctl_run kvm_vcpu_ioctl __x64_sys_ioctl+0x94/0xd0", NULL},
        {"ext4_fallocate vfs_fallocate __x64_sys_fallocate+0x44/0x80", NULL},
        {"shmem_fallocate vfs_fallocate __x64_sys_fallocate+0x44/0x80", "fallocate"},
        {"shmem_fallocate ksys_fallocate __ia32_sys_ia32_fallocate+0x44/0x80", "fallocate"},
        {"some_driver_ioctl __ia32_compat_sys_ioctl+0x94/0xd0", "ioctl"},
        {"iterate_dir __x64_sys_getdents64+0x84/0x130", "getdents"},
        {"do_check bpf_prog_load __sys_bpf __do_sys_bpf+0x1e/0x30", "bpf"},
        {"pipe_write vfs_write ksys_write __arm64_sys_write invoke_syscall el0_svc", "write"},
        {"iterate_dir __arm64_sys_getdents64+0x84/0x130 invoke_syscall el0_svc", "getdents"},
        {"__arm64_sys_arm64_personality+0x1/0x2 invoke_syscall el0_svc", NULL},
        {"do_epoll_wait __arm64_sys_epoll_pwait+0x7c/0x130 invoke_syscall el0_svc", NULL},
        {"do_notify_resume el0_da el0t_64_sync_handler el0t_64_sync", NULL},
        {"__x64_sys_a_call_that_no_kernel_has_had_so_far+0x1/0x2",
         "a_call_that_no_kernel_has_had_s"},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        struct call_family found = avoided_call_on_stack(table[row].functions, "6.1.0-40");
        if (!g_str_equal(found.name, table[row].family ?: ""))
            fail_test("row %zu gives '%s'\n", row, found.name);
    }
    assert_string_equal(avoided_call_on_stack("shmem_fallocate __x64_sys_fallocate", "6.12.1").name,
                        "");
}

TEST(any_call_is_issued_again_after_eintr_unless_it_has_acted)
{
    static const struct {
        const char *name;
        uint64_t arguments[CALL_ARGUMENT_COUNT];
        int result;
        bool again, loses_work;
    } table[] = {
        {"epoll_wait", {0}, -EINTR, true, false},
        {"epoll_wait", {0}, -EBADF, false, false},
        {"fallocate", {0}, -EINTR, true, true},
        {"openat", {0}, -EINTR, true, true},
        {"ioctl", {3, 0x12345678}, -EINTR, true, true},
        {"ioctl", {3, TCSBRK, 1}, -EINTR, true, false},
        {"ioctl", {3, TCSBRK, 0}, -EINTR, false, false},
        {"close", {3}, -EINTR, false, true},
        {"sendto", {3, 0, 0, MSG_FASTOPEN}, -EINTR, false, false},
        {"bpf", {BPF_PROG_LOAD}, -EAGAIN, true, true},
        {"bpf", {BPF_PROG_TEST_RUN}, -EINTR, false, true},
    };
    const struct architecture *architecture = &architecture_x86_64;
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        struct system_call call =
            call_identify(architecture, 0, architecture_call_number(architecture, table[row].name),
                          table[row].arguments);
        if (call_can_be_reissued(&call, table[row].result) != table[row].again ||
            call_may_lose_work(&call) != table[row].loses_work)
            fail_test("row %zu is judged wrongly\n", row);
    }
}

TEST(the_variants_of_a_call_are_one_family)
{
    static const char *const table[][2] = {
        {"send", "sendto"},
        {"recv", "recvfrom"},
        {"sendfile64", "sendfile"},
        {"vmsplice", "splice"},
        {"getdents64", "getdents"},
        {"pwritev2", "writev"},
        {"recvmmsg_time64", "recvmmsg"},
        {"ia32_fallocate+0x44/0x80", "fallocate"},
        {"a_call_that_no_kernel_has_had_so_far", "a_call_that_no_kernel_has_had_s"},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++)
        assert_string_equal(call_family_of(table[row][0]).name, table[row][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_on_streams_and_unknown_calls_are_avoided),
        cmocka_unit_test(any_call_is_issued_again_after_eintr_unless_it_has_acted),
        cmocka_unit_test(the_variants_of_a_call_are_one_family),
    };
    return run_test_group(tests);
}
