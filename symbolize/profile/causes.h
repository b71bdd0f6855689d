/* Tells why threads waited, from their system calls, their objects and the names on their stacks.
 */
#pragma once

#include "symbolize/profile/profile.h"

/* Sets the cause of every sample, and `in_runtime` of every function. The code must be named, and
 * objects must have their kind of lock. */
void profile_find_causes(struct profile *profile);
