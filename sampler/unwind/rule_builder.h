/* Turns a row of a call-frame table into a rule. */
#pragma once

#include "sampler/unwind/rule.h"

/* Returns RULE_NONE if the table is NULL or does not cover the address. The rule does not refer to
 * the table. Release it with rule_deinit. */
struct rule rule_build(Dwarf_CFI *table, uint64_t address, const struct architecture *architecture);

/* The rule for a layout whose CFA is a register plus an offset. */
struct rule rule_for_layout(const struct architecture *architecture,
                            const struct frame_layout *layout);

/* The rule at a TRAMPOLINE_SIGNAL_RETURN. */
struct rule rule_for_signal_return(const struct architecture *architecture);

/* Releases a rule, and puts another in its place. */
void rule_replace(struct rule *rule, struct rule replacement);

void rule_deinit(struct rule *rule);
