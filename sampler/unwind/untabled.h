/* Steps out of frames that no call-frame table describes. Each moves the cursor to the caller and
 * returns STEPPED, or returns why the stack ends. address is the frame's, as a location's. */
#pragma once

#include "sampler/unwind/cursor.h"

/* For RULE_NONE, RULE_GENERATED and RULE_INJECTED. */
enum stack_end untabled_step(struct cursor *cursor, enum rule_kind kind, uint64_t address);

/* For RULE_STACK_SWITCH. */
enum stack_end untabled_step_across(struct cursor *cursor, uint64_t address);
