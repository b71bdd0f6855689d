/* All that is known of how particular runtimes, libraries and servers wait, in one table. */
#pragma once

#include "symbolize/profile/profile.h"

enum wait_role {
    WAIT_ROLE_NONE,
    WAIT_ROLE_PASSED,    /* it is on the way to a wait, and says nothing about it */
    WAIT_ROLE_UNDECIDED, /* threads wait in it both for work and in the middle of work */
    WAIT_ROLE_IDLE,
    WAIT_ROLE_HELD_UP,
    WAIT_ROLE_HANDLER, /* it calls the program to handle one event or request */
};

enum known_wait_flag {
    KNOWN_ANY_CALL = 1,     /* it need not wait on a futex */
    KNOWN_PER_THREAD = 2,   /* each waiter sleeps on an object of its own */
    KNOWN_PER_SERVER = 4,   /* the same, and the waiters are the processes of one server */
    KNOWN_ALSO_BUILDS = 8,  /* a lock of which the runtime also builds its conditions */
    KNOWN_IF_VARIABLE = 16, /* it is a barrier unless the futex is in a global variable */
    KNOWN_IS_SITE = 32,     /* it is the place that a user would name */
    KNOWN_IN_PPOLL = 64,    /* it may wait in ppoll, where there is no system call of its name */
};

struct known_wait {
    enum wait_role role;
    enum wait_cause cause; /* CAUSE_CORE leaves it to the system call */
    const char *name;      /* of what is awaited, in plain words; or NULL */
    unsigned flags;
};

/* Sets known_wait in the functions on the stacks of waits, and is_wrapper in those that the table
 * passes through. The functions must have in_runtime and in_library. */
void profile_mark_known_waits(struct profile *profile);

/* What the innermost frames of a sample that is not awake say. It is all zeros if none is known. */
struct known_wait known_wait_of(const struct profile *profile, const struct profile_sample *sample);

/* Whether the program's code on a stack was called to handle one event or request. */
bool is_in_known_handler(const struct profile *profile, uint32_t stack);

/* Whether code at this location uses CPU time only in order to wait. */
bool is_known_to_spin(const struct profile *profile, const struct profile_location *location);
