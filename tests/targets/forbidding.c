/* forbidding CALL errno|kill COMMAND...
 * Runs a command under a seccomp filter that forbids one system call. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "tests/targets/target.h"

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    {"acct", SYS_acct},
    {"get_robust_list", SYS_get_robust_list},
    {"pidfd_getfd", SYS_pidfd_getfd},
    {"process_vm_readv", SYS_process_vm_readv},
    {"process_vm_writev", SYS_process_vm_writev},
    {"ptrace", SYS_ptrace},
    {"sched_setaffinity", SYS_sched_setaffinity},
    {"timer_create", SYS_timer_create},
    {"waitid", SYS_waitid},
};

static unsigned call_named(const char *name)
{
    size_t index = 0;
    while (strcmp(calls[index].name, name) != 0)
        CHECK(++index < COUNT_OF(calls));
    return calls[index].number;
}

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    unsigned call = call_named(argv[1]);
    unsigned action =
        strcmp(argv[2], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ERRNO | EPERM;
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT_OF(filter), filter};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
    CHECK(execvp(argv[3], argv + 3) == 0);
}
