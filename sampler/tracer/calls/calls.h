/* What is known about each system call: what it waits on, and what a stop does to it. */
#pragma once

#include <sys/types.h>

#include "lib/arch/architecture.h"

enum call_trait {
    CALL_ON_DESCRIPTOR = 1 << 0, /* its first argument is what it waits on */
    CALL_ON_FUTEX = 1 << 1,
    /* It does little before it waits, so issuing it again costs nothing. */
    CALL_ONLY_WAITS = 1 << 2,
};

/* When a thread asleep in the call can be stopped without its noticing. */
enum call_safety {
    SAFE_NEVER,
    SAFE_ALWAYS,
    SAFE_ON_PIPE,
    SAFE_WITHOUT_TIMEOUT, /* each stop would add its length to the timeout */
    SAFE_WITHOUT_FILTER,  /* it resumes through restart_syscall, which seccomp may forbid */
    SAFE_AS_PLAIN_FUTEX_WAIT,
};

enum {
    FUTEX_OPERATION_ARGUMENT = 1,
    FUTEX_TIMEOUT_ARGUMENT = 3,
};

struct call_kind {
    const char *name;
    unsigned traits;
    enum call_safety safety;
    unsigned timeout_argument; /* with SAFE_WITHOUT_TIMEOUT */
};

struct system_call {
    int64_t number;               /* -1 outside a system call */
    const char *name;             /* NULL for a number that is not known */
    const struct call_kind *kind; /* never NULL */
    uint64_t arguments[CALL_ARGUMENT_COUNT];
    unsigned socket_operation; /* nonzero if it was made through socketcall; the other fields
                                  describe the inner call */
};

/* arguments may be NULL outside a system call. */
struct system_call call_identify(const struct architecture *architecture, pid_t tid, int64_t number,
                                 const uint64_t *arguments);

/* Also true for the variants with wider times or offsets that 32-bit architectures have. */
bool call_is(const struct system_call *call, const char *name);

/* Whether a stop may have caused this failure, and the same call again would do no harm. */
bool call_can_be_reissued(const struct system_call *call, int64_t result);

/* Whether a call that is issued again may have lost long work, as fallocate on tmpfs does on older
 * kernels. Stops at every tick would never let it end. */
bool call_may_lose_work(const struct system_call *call);

/* Whether the kernel may resume the call through restart_syscall, after a stop. */
bool call_may_resume_through_call(const struct system_call *call);

/* Whether a thread that is asleep in this call can be stopped without noticing. */
bool call_is_safe_to_stop(const struct system_call *call, pid_t tid);
