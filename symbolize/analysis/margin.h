/* The sampling error of a share. */
#pragma once

#include <math.h>

/* The margin at 95% confidence for a share of one half, which has the widest. */
static inline double share_margin(double samples)
{
    return 0.98 / sqrt(samples);
}
