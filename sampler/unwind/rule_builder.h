/* Turns a row of a call-frame table into a rule. */
#pragma once

#include "sampler/unwind/rule.h"

/* The rule for an address, or RULE_NONE. table may be NULL. The rule does not refer to the table,
 * and is released with rule_deinit. */
struct rule rule_build(Dwarf_CFI *table, uint64_t address, const struct architecture *architecture);

/* For LANDING_SIGNAL_RETURN. */
struct rule rule_for_signal_return(const struct architecture *architecture);

void rule_deinit(struct rule *rule);
