#include "sampler/tracer/calls/calls.h"

#include <linux/bpf.h>
#include <linux/futex.h>
#include <linux/kvm.h>
#include <linux/net.h>
#include <linux/vt.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "sampler/target/memory.h"
#include "sampler/target/procfs/process.h"
#include "sampler/tracer/repair/descriptor.h"

#define SOCKET_CALL (CALL_ON_DESCRIPTOR | CALL_ONLY_WAITS)

/* A call that is not listed has no object, and a thread that sleeps in it is never stopped. */
static const struct call_kind kinds[] = {
    {.name = "_newselect", .safety = SAFE_WITHOUT_TIMEOUT, 4},
    {.name = "accept", SOCKET_CALL},
    {.name = "accept4", SOCKET_CALL},
    {.name = "clock_nanosleep", .safety = SAFE_WITHOUT_FILTER},
    {.name = "connect", SOCKET_CALL},
    {.name = "copy_file_range", CALL_ON_DESCRIPTOR},
    {.name = "epoll_pwait", CALL_ON_DESCRIPTOR | CALL_ONLY_WAITS},
    {.name = "epoll_pwait2", CALL_ON_DESCRIPTOR | CALL_ONLY_WAITS},
    {.name = "epoll_wait", CALL_ON_DESCRIPTOR | CALL_ONLY_WAITS},
    {.name = "fallocate", CALL_ON_DESCRIPTOR},
    {.name = "fcntl", CALL_ON_DESCRIPTOR},
    {.name = "fdatasync", CALL_ON_DESCRIPTOR},
    {.name = "flock", CALL_ON_DESCRIPTOR},
    {.name = "fsync", CALL_ON_DESCRIPTOR},
    {.name = "futex", CALL_ON_FUTEX, SAFE_AS_PLAIN_FUTEX_WAIT},
    {.name = "getdents64", CALL_ON_DESCRIPTOR},
    {.name = "io_getevents", CALL_ONLY_WAITS},
    {.name = "io_pgetevents", CALL_ONLY_WAITS},
    {.name = "io_uring_enter", CALL_ON_DESCRIPTOR | CALL_ONLY_WAITS},
    {.name = "ioctl", CALL_ON_DESCRIPTOR},
    {.name = "nanosleep", .safety = SAFE_WITHOUT_FILTER},
    {.name = "pause", .safety = SAFE_ALWAYS},
    {.name = "poll", .safety = SAFE_WITHOUT_FILTER},
    {.name = "ppoll", .safety = SAFE_WITHOUT_TIMEOUT, 2},
    {.name = "pread64", CALL_ON_DESCRIPTOR},
    {.name = "preadv", CALL_ON_DESCRIPTOR},
    {.name = "preadv2", SOCKET_CALL},
    {.name = "pselect6", .safety = SAFE_WITHOUT_TIMEOUT, 4},
    {.name = "pwrite64", CALL_ON_DESCRIPTOR},
    {.name = "pwritev", CALL_ON_DESCRIPTOR},
    {.name = "pwritev2", SOCKET_CALL},
    {.name = "read", SOCKET_CALL, SAFE_ON_PIPE},
    {.name = "readv", SOCKET_CALL, SAFE_ON_PIPE},
    {.name = "recv", SOCKET_CALL},
    {.name = "recvfrom", SOCKET_CALL},
    {.name = "recvmmsg", SOCKET_CALL},
    {.name = "recvmsg", SOCKET_CALL},
    {.name = "restart_syscall", .safety = SAFE_WITHOUT_FILTER},
    {.name = "rt_sigsuspend", .safety = SAFE_ALWAYS},
    {.name = "rt_sigtimedwait", CALL_ONLY_WAITS},
    {.name = "select", .safety = SAFE_WITHOUT_TIMEOUT, 4},
    {.name = "semop", CALL_ONLY_WAITS},
    {.name = "semtimedop", CALL_ONLY_WAITS},
    {.name = "send", SOCKET_CALL},
    {.name = "sendfile", SOCKET_CALL},
    {.name = "sendmmsg", SOCKET_CALL},
    {.name = "sendmsg", SOCKET_CALL},
    {.name = "sendto", SOCKET_CALL},
    {.name = "splice", SOCKET_CALL},
    {.name = "wait4", .safety = SAFE_ALWAYS},
    {.name = "waitid", .safety = SAFE_ALWAYS},
    {.name = "waitpid", .safety = SAFE_ALWAYS},
    {.name = "write", SOCKET_CALL},
    {.name = "writev", SOCKET_CALL},
};

/* Some older architectures reach these through socketcall, whose first argument picks the
 * operation. */
static const struct {
    const char *name;
    unsigned argument_count;
} socket_operations[] = {
    [SYS_CONNECT] = {"connect", 3},   [SYS_ACCEPT] = {"accept", 3},
    [SYS_SEND] = {"send", 4},         [SYS_RECV] = {"recv", 4},
    [SYS_SENDTO] = {"sendto", 6},     [SYS_RECVFROM] = {"recvfrom", 6},
    [SYS_SENDMSG] = {"sendmsg", 3},   [SYS_RECVMSG] = {"recvmsg", 3},
    [SYS_ACCEPT4] = {"accept4", 4},   [SYS_RECVMMSG] = {"recvmmsg", 5},
    [SYS_SENDMMSG] = {"sendmmsg", 4},
};

enum {
    IPC_SEMOP = 1,
    IPC_SEMTIMEDOP = 4,
};

static void demultiplex(struct system_call *call, const struct architecture *architecture,
                        pid_t tid)
{
    uint64_t operation = call->arguments[0];
    if (call_is(call, "ipc") &&
        ((uint16_t)operation == IPC_SEMOP || (uint16_t)operation == IPC_SEMTIMEDOP))
        call->name = "semtimedop";
    if (!call_is(call, "socketcall") || operation >= G_N_ELEMENTS(socket_operations) ||
        !socket_operations[operation].name)
        return;
    uint64_t arguments[CALL_ARGUMENT_COUNT] = {0};
    if (!memory_read_words(live_memory(tid), call->arguments[1], architecture->word_bytes,
                           arguments, socket_operations[operation].argument_count))
        return;
    memcpy(call->arguments, arguments, sizeof arguments);
    call->name = socket_operations[operation].name;
    call->socket_operation = operation;
}

static const struct call_kind *find_kind(const struct system_call *call)
{
    static const struct call_kind unlisted = {.name = ""};
    for (size_t index = 0; call->name && index < G_N_ELEMENTS(kinds); index++)
        if (call_is(call, kinds[index].name))
            return &kinds[index];
    return &unlisted;
}

struct system_call call_identify(const struct architecture *architecture, pid_t tid, int64_t number,
                                 const uint64_t *arguments)
{
    struct system_call call = {.number = MAX(number, -1)};
    if (number >= 0) {
        bool listed = (uint64_t)number < CALL_NUMBER_LIMIT;
        call.name = listed ? architecture->call_names[number] : NULL;
        memcpy(call.arguments, arguments, sizeof call.arguments);
        demultiplex(&call, architecture, tid);
    }
    call.kind = find_kind(&call);
    if (call.kind->traits & CALL_ON_FUTEX)
        call.arguments[0] &= ~architecture->tag_mask;
    return call;
}

bool call_is(const struct system_call *call, const char *name)
{
    if (!call->name || *call->name != *name || !g_str_has_prefix(call->name, name))
        return false;
    const char *suffix = call->name + strlen(name);
    return !*suffix || g_str_equal(suffix, "64") || g_str_equal(suffix, "_time64");
}

/* Whether the call has already done something that must not be done twice. Any other call that
 * fails with EINTR is issued again, even an unknown one: the program would only fail, or retry
 * it. */
static bool has_acted(const struct system_call *call)
{
    uint32_t request = (uint32_t)call->arguments[1];
    if (call_is(call, "ioctl"))
        return (request == TCSBRK && call->arguments[2] == 0) || request == TCSBRKP ||
               request == VT_WAITEVENT;
    if (call_is(call, "send") || call_is(call, "sendto") || call_is(call, "sendmmsg"))
        return call->arguments[3] & MSG_FASTOPEN;
    if (call_is(call, "sendmsg"))
        return call->arguments[2] & MSG_FASTOPEN;
    return call_is(call, "close") || call_is(call, "restart_syscall");
}

bool call_can_be_reissued(const struct system_call *call, int64_t result)
{
    /* The verifier gives up at a signal, and loaders try only a few times. */
    if (call_is(call, "bpf"))
        return result == -EAGAIN && (int)call->arguments[0] == BPF_PROG_LOAD;
    return result == -EINTR && !has_acted(call);
}

bool call_may_lose_work(const struct system_call *call)
{
    uint32_t request = (uint32_t)call->arguments[1];
    if (call_is(call, "ioctl"))
        return request != TCSBRK && request != KVM_RUN;
    return !(call->kind->traits & CALL_ONLY_WAITS) && call->kind->safety == SAFE_NEVER;
}

static bool is_plain_futex_wait(const struct system_call *call)
{
    int operation = (int)call->arguments[FUTEX_OPERATION_ARGUMENT] & FUTEX_CMD_MASK;
    return call->kind->safety == SAFE_AS_PLAIN_FUTEX_WAIT &&
           (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

bool call_may_resume_through_call(const struct system_call *call)
{
    return call->kind->safety == SAFE_WITHOUT_FILTER ||
           (is_plain_futex_wait(call) && call->arguments[FUTEX_TIMEOUT_ARGUMENT] != 0);
}

bool call_is_safe_to_stop(const struct system_call *call, pid_t tid)
{
    switch (call->kind->safety) {
    case SAFE_ALWAYS:
        return true;
    case SAFE_ON_PIPE:
        return descriptor_inspect(0, tid, (int)call->arguments[0]).type == DESCRIPTOR_PIPE;
    case SAFE_WITHOUT_TIMEOUT:
        return call->arguments[call->kind->timeout_argument] == 0;
    case SAFE_WITHOUT_FILTER:
        return !procfs_has_seccomp(tid);
    case SAFE_AS_PLAIN_FUTEX_WAIT:
        return is_plain_futex_wait(call) &&
               !(call_may_resume_through_call(call) && procfs_has_seccomp(tid));
    default:
        return false;
    }
}
