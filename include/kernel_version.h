/* The oldest kernel on which stopframe is known to be safe for its targets.
 *
 * Part of sampler/. */
#pragma once

#include <stdbool.h>
#include <string.h>

#define OLDEST_KERNEL "5.10"

/* For a release as uname gives it. */
static inline bool kernel_is_supported(const char *release)
{
    return strverscmp(release, OLDEST_KERNEL) >= 0;
}
