/* hiding NAME COMMAND...
 * Runs a command for which no file of that name exists, as on a kernel that lacks it in /proc. */
#include <fcntl.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "tests/targets/filter.h"

static int listen_to_opens(void)
{
    struct sock_filter program[] = {
        LOAD(offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                        &(struct sock_fprog){COUNT_OF(program), program});
}

static void answer(int listener, const char *hidden)
{
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0)
        return;
    char path[PATH_MAX + 1] = "";
    process_vm_readv((pid_t)call.pid, &(struct iovec){path, PATH_MAX}, 1,
                     &(struct iovec){(void *)call.data.args[1], PATH_MAX}, 1, 0);
    struct seccomp_notif_resp response = {.id = call.id};
    if (strcmp(basename(path), hidden) == 0)
        response.error = -ENOENT;
    else
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int main(int argc, char **argv)
{
    int listener = listen_to_opens(), status;
    CHECK(argc > 2 && listener >= 0);
    pid_t command = fork();
    if (command == 0)
        CHECK(execvp(argv[2], argv + 2) == 0);
    struct pollfd events[] = {{listener, POLLIN, 0},
                              {(int)syscall(SYS_pidfd_open, command, 0), POLLIN, 0}};
    while (poll(events, COUNT_OF(events), -1) > 0 && !events[1].revents)
        answer(listener, argv[1]);
    CHECK(waitpid(command, &status, 0) == command && WIFEXITED(status));
    return WEXITSTATUS(status);
}
