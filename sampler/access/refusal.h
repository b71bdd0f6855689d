/* Turns facts into the one cause that keeps a target from being sampled. It asks the kernel
 * nothing. */
#pragma once

#include <glib.h>

#include "sampler/access/facts.h"

struct refusal {
    char *cause;
    char *remedy;
};

/* Each is NULL if nothing stands in the way. */
struct refusal *refusal_of_machine(const struct own_facts *own);
struct refusal *refusal_of_target(const struct own_facts *own, const struct target_facts *target);

/* "CAUSE; REMEDY". Free it with g_free. */
char *refusal_text(const struct refusal *refusal);

void refusal_destroy(struct refusal *refusal);

typedef struct refusal Refusal; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Refusal, refusal_destroy)
