/* Unwinds frames that no call-frame table describes, by analyzing their instructions or by the
 * frame pointer. Each function moves the cursor to the caller and returns STEPPED, or else returns
 * why the stack ends. address is that of the frame, as in struct call_stack. */
#pragma once

#include "sampler/unwind/cursor.h"

/* For RULE_NONE, RULE_GENERATED and RULE_INJECTED. */
enum stack_end fallback_step(struct cursor *cursor, enum rule_kind kind, uint64_t address);

/* For RULE_STACK_SWITCH. */
enum stack_end fallback_step_to_other_stack(struct cursor *cursor, uint64_t address);
