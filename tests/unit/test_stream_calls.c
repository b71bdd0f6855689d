/* Which kernel stacks show a call that a stop would cut short. */
#include "sampler/tracer/stream_calls.h"
#include "tests/support/testing.h"

TEST(only_the_middle_of_a_call_on_a_stream_is_told_and_by_the_number_of_that_call)
{
    static const struct {
        const char *functions, *call;
    } table[] = {
        {"anon_pipe_write vfs_write ksys_write do_syscall_64", "write"},
        {"n_tty_write file_tty_write vfs_write __x64_sys_write do_syscall_64", "write"},
        {"asm_sysvec_apic_timer_interrupt vfs_write ksys_write do_syscall_64", NULL},
        {"shmem_file_read_iter do_iter_readv_writev vfs_readv __x64_sys_preadv", NULL},
        {"unix_stream_recvmsg sock_read_iter do_iter_readv_writev vfs_readv do_readv", NULL},
        {"tcp_sendmsg sock_write_iter vfs_writev do_writev do_syscall_64", "writev"},
        {"tcp_sendmsg __sys_sendto __x64_sys_sendto do_syscall_64", "send"},
        {"unix_stream_sendmsg ____sys_sendmsg __sys_sendmsg do_syscall_64", "sendmsg"},
        {"udp_sendmsg ____sys_sendmsg __sys_sendmmsg do_syscall_64", "sendmmsg"},
        {"tcp_recvmsg __sys_recvfrom do_fast_syscall_32", "recvfrom"},
        {"splice_to_socket do_splice_direct do_sendfile do_syscall_64", "sendfile64"},
        {"exit_to_user_mode_loop do_syscall_64", NULL},
        {"irqentry_exit asm_sysvec_apic_timer_interrupt", NULL},
        {"generic_perform_write ext4_buffered_write_iter vfs_write ksys_write", NULL},
        {"shmem_file_write_iter vfs_writev do_writev", NULL},
        {"filemap_read vfs_read ksys_read do_syscall_64", NULL},
        {"do_splice_direct vfs_copy_file_range do_syscall_64", NULL},
    };
    for (size_t row = 0; row < G_N_ELEMENTS(table); row++) {
        int number = stream_call_on_stack(table[row].functions);
        if (number != stream_call_number(&(struct system_call){.name = table[row].call}) ||
            (number == NO_STREAM_CALL) != (table[row].call == NULL))
            fail_test("row %zu gives %d\n", row, number);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            only_the_middle_of_a_call_on_a_stream_is_told_and_by_the_number_of_that_call),
    };
    return run_test_group(tests);
}
