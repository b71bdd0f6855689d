#include "sampler/unwind/libunwind_frames.h"

static enum stack_end keep_covered(const uint64_t *pcs, unsigned count, const struct code *code,
                                   struct call_stack *stack)
{
    bool interrupted = true;
    for (unsigned index = 0; index < count; index++) {
        uint64_t address = pcs[index] - !interrupted;
        struct rule rule = code->rule(code->context, address);
        if (!interrupted && code->call_before(code->context, pcs[index]).kind == CALL_NONE) {
            struct rule trampoline = code->rule(code->context, pcs[index]);
            rule = rule_is_trampoline(&trampoline) ? trampoline : rule;
        }
        stack->left_known_code = rule.kind == RULE_UNMAPPED;
        if (!interrupted && !rule_is_trampoline(&rule) &&
            !code_can_be_returned_to(code, pcs[index]))
            return STACK_BAD_FRAME;
        interrupted = rule_is_signal_frame(&rule);
        stack->sps[stack->depth] = 0;
        stack->addresses[stack->depth++] = rule_is_trampoline(&rule) ? pcs[index] : address;
        if (rule.kind == RULE_OUTERMOST || rule.kind == RULE_COROUTINE_EXIT)
            return STACK_WHOLE;
        if (rule.kind != RULE_SIMPLE && rule.kind != RULE_GENERAL)
            return STACK_NO_RULE;
    }
    return count == RECORD_MAX_STACK_DEPTH ? STACK_TOO_DEEP : STACK_NO_RULE;
}

void libunwind_frames_to_stack(const uint64_t *pcs, unsigned count, const struct code *code,
                               struct call_stack *stack)
{
    call_stack_clear(stack);
    stack->end = keep_covered(pcs, count, code, stack);
}
