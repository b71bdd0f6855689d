#include "sampler/unwind/libunwind_frames.h"

#include <dwarf.h>

/* libunwind takes the register that stands for the length of a vector for another. */
static bool needs_vector_length(const struct architecture *architecture, const struct rule *rule)
{
    if (rule->kind != RULE_GENERAL || !architecture->vector_granules_register)
        return false;
    struct expression cfa = rule->general->cfa;
    for (size_t index = 0; index < cfa.count; index++)
        if (cfa.operations[index].atom == DW_OP_bregx &&
            cfa.operations[index].number == architecture->vector_granules_register)
            return true;
    return false;
}

/* Where there is no table, libunwind returns through the link register, as is right in a stub. */
static bool is_frameless(const struct architecture *architecture, const struct code *code,
                         uint64_t pc)
{
    struct frame_layout frame;
    return architecture->link_register && code->analyze(code->context, pc, false, &frame) &&
           frame.return_register == architecture->link_register &&
           frame.cfa_register == architecture->sp && frame.cfa_offset == 0;
}

static enum stack_end keep_covered(const struct architecture *architecture, const uint64_t *pcs,
                                   unsigned count, const struct code *code,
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
        stack->sps[stack->depth] = 0;
        stack->addresses[stack->depth++] = rule_is_trampoline(&rule) ? pcs[index] : address;
        if (rule.kind == RULE_OUTERMOST || rule.kind == RULE_COROUTINE_EXIT)
            return STACK_WHOLE;
        bool is_stub =
            rule.kind == RULE_NONE && interrupted && is_frameless(architecture, code, address);
        if ((rule.kind != RULE_SIMPLE && rule.kind != RULE_GENERAL && !is_stub) ||
            rule.overrules_table || needs_vector_length(architecture, &rule))
            return STACK_NO_RULE;
        interrupted = rule_is_signal_frame(&rule);
        /* From a trampoline's second instruction, the link register leads to its first. */
        index += interrupted && index + 1 < count && architecture->link_register &&
                 pcs[index + 1] + architecture->instruction_bytes == pcs[index];
    }
    return count == RECORD_MAX_STACK_DEPTH ? STACK_TOO_DEEP : STACK_NO_RULE;
}

void libunwind_frames_to_stack(const struct architecture *architecture, const uint64_t *pcs,
                               unsigned count, const struct code *code, struct call_stack *stack)
{
    call_stack_clear(stack);
    stack->end = keep_covered(architecture, pcs, count, code, stack);
}
