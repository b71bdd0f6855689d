#include "sampler/unwind/vetting.h"

static enum stack_end keep_covered(const uint64_t *pcs, unsigned count, const struct code *code,
                                   struct call_stack *stack)
{
    bool interrupted = true;
    for (unsigned index = 0; index < count; index++) {
        uint64_t address = pcs[index] - !interrupted;
        struct rule rule = code->rule(code->context, address);
        stack->left_known_code = rule.kind == RULE_UNMAPPED;
        if (stack->left_known_code && !interrupted)
            return STACK_BAD_FRAME;
        interrupted = rule_is_signal_frame(&rule);
        stack->addresses[stack->depth++] = interrupted ? pcs[index] : address;
        if (rule.kind == RULE_OUTERMOST)
            return STACK_WHOLE;
        if (rule.kind == RULE_NONE || rule.kind == RULE_UNMAPPED)
            return STACK_NO_RULE;
    }
    return count == RECORD_MAX_STACK_DEPTH ? STACK_TOO_DEEP : STACK_NO_RULE;
}

void vet_frames(const uint64_t *pcs, unsigned count, const struct code *code,
                struct call_stack *stack)
{
    stack->depth = 0;
    stack->left_known_code = false;
    stack->end = keep_covered(pcs, count, code, stack);
}
