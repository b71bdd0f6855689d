/* Checks a table's rule against the instructions, where a wrong one would go unnoticed.
 *
 * Many tables for AArch64 are right only at calls: up to version 14, LLVM describes a prologue at
 * its end and an epilogue not at all. In an epilogue such a rule reads the frame record of the
 * caller, which gives a true return address, and skips one frame. */
#pragma once

#include "sampler/target/modules/module.h"
#include "sampler/unwind/rule.h"

/* Replaces the rule that the table has for an address, if a thread can be interrupted there and
 * the instructions contradict it. */
void table_check(struct module *module, Dwarf_CFI *table, uint64_t address, struct rule *rule);

/* Whether the layout gives another CFA than a simple rule does, as far as the two compare. */
bool layout_contradicts_rule(const struct architecture *architecture,
                             const struct frame_layout *layout, const struct rule *rule);
