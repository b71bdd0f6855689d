/* Derives from the facts why a target cannot be sampled, and the remedy. It makes no system
 * calls. */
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

/* For one that is not supported. Its name may be NULL. */
struct refusal *refusal_of_architecture(const char *name);

/* The two parts of refusal_of_machine. The interfaces are /proc and the system calls. */
struct refusal *refusal_of_interfaces(const struct own_facts *own);
struct refusal *refusal_of_yama(const struct own_facts *own);

/* "CAUSE; REMEDY". Free it with g_free. */
char *refusal_text(const struct refusal *refusal);

void refusal_destroy(struct refusal *refusal);

typedef struct refusal Refusal; /* g_autoptr needs a name of one word */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Refusal, refusal_destroy)
