/* What language runtimes do to stacks that their call-frame tables do not tell. */
#pragma once

#include "sampler/target/modules/module.h"

/* Amends the rule that the module's tables give for an address. */
void conventions_apply(struct module *module, const struct architecture *architecture,
                       uint64_t address, bool from_debug_frame, struct rule *rule);
