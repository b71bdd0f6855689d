/* Whether the whole time grew by more than a limit. If the recordings cannot tell, the gate does
 * not pass.
 */
#pragma once

#include "gate_result.h"
#include "symbolize/analysis/diff/comparison.h"

struct gate {
    double growth_limit;          /* as a share of the old time */
    double hidden_us[SIDE_LIMIT]; /* that a focus may have missed, in one run; else 0 */
};

/* In one run, the time in cut stacks and in none. To be taken before a slice. */
double time_without_callers_us(const struct profile *profile, const struct selection *selection);

/* The caller frees its reason with g_free. */
struct gate_result gate_judge(const struct gate *gate, const struct comparison *comparison);
