/* Which system calls a stop leaves as they were, or can be repaired without a trace. The lists come
 * from the places where Linux 5.10, 6.12 and 7.2 check for a signal, in the core of the kernel and
 * the local file systems. A newer call is not on them, and so counts as unsafe. */
#pragma once

#include <stdbool.h>

/* For the name in a struct call_family. */
bool call_is_known_safe(const char *family);
