#include "sampler/tracer/stream_calls.h"

#include <string.h>

/* The kernel's functions are matched by a part of their names, which differ between versions. A
 * longer name comes before one that it contains. */
static const struct {
    const char *function, *name, *other_name;
} calls[STREAM_CALL_COUNT] = {
    {"sendfile", "sendfile", "sendfile"},     {"splice", "splice", "vmsplice"},
    {"sys_sendmmsg", "sendmmsg", "sendmmsg"}, {"sys_sendmsg", "sendmsg", "sendmsg"},
    {"sys_sendto", "sendto", "send"},         {"recvmmsg", "recvmmsg", "recvmmsg"},
    {"sys_recvmsg", "recvmsg", "recvmsg"},    {"sys_recvfrom", "recvfrom", "recv"},
    {"vfs_writev", "writev", "pwritev2"},     {"sys_write", "write", "write"},
};

static const char *const stream_functions[] = {
    "pipe_write", "tty_write", "sock_",      "_sendmsg",     "_recvmsg",
    "_sendpage",  "to_socket", "sys_sendto", "sys_recvfrom",
};

static bool is_on_stream(const char *kernel_stack)
{
    for (size_t index = 0; index < G_N_ELEMENTS(stream_functions); index++)
        if (strstr(kernel_stack, stream_functions[index]))
            return true;
    return false;
}

int stream_call_on_stack(const char *kernel_stack)
{
    for (int number = 0; number < STREAM_CALL_COUNT; number++)
        if (strstr(kernel_stack, calls[number].function))
            return is_on_stream(kernel_stack) ? number : NO_STREAM_CALL;
    return NO_STREAM_CALL;
}

int stream_call_number(const struct system_call *call)
{
    for (int number = 0; number < STREAM_CALL_COUNT; number++)
        if (call_is(call, calls[number].name) || call_is(call, calls[number].other_name))
            return number;
    return NO_STREAM_CALL;
}
