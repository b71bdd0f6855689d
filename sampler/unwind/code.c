#include "sampler/unwind/code.h"

bool code_can_be_returned_to(const struct code *code, uint64_t address)
{
    if (code->call_before(code->context, address).kind != CALL_NONE)
        return true;
    struct rule rule = code->rule(code->context, address);
    return rule_is_trampoline(&rule);
}
