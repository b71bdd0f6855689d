/* Checks before sampling whether a target can be sampled, and says why not. This file also
 * implements sampler_check. */
#pragma once

#include "sampler/access/refusal.h"

/* NULL if the process can be attached to. If *pid is a thread, it is set to the process. */
struct refusal *preflight_attach_refusal(const struct own_facts *own, pid_t *pid);

/* What keeps this process from reading kernel stacks, with the remedy. NULL if nothing does. */
const char *preflight_kernel_stack_problem(const struct own_facts *own);

/* Why a thread has just given no stack, as a message to be freed with g_free. NULL if the
 * cause is temporary, as when the thread is exiting. */
char *preflight_explain_lost_access(pid_t tid);

/* The same for a process that has begun a program of such an architecture. */
char *preflight_explain_architecture(pid_t pid, const char *unsupported_name);
