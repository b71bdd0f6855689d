#include "sampler/unwind/script_calls.h"

/* The first frame of the interpreter's loop from that index on, or the depth. */
static unsigned next_loop(const struct script_calls *script, const struct call_stack *stack,
                          unsigned index)
{
    while (index < stack->depth && (stack->addresses[index] < script->loop_start ||
                                    stack->addresses[index] >= script->loop_end))
        index++;
    return index;
}

/* The first frame from that index on that holds the address, or the depth. This needs no symbol, so
 * it also finds a part of the loop that the compiler has moved away. */
static unsigned next_holding(const struct call_stack *stack, unsigned index, uint64_t address)
{
    for (; address && index + 1 < stack->depth; index++)
        if (stack->sps[index] <= address && address < stack->sps[index + 1])
            return index;
    return stack->depth;
}

/* Without anchors, each entry goes with the next frame of the loop. But the innermost such frame
 * has no entry yet while it begins. Returns the index from which to search. */
static unsigned skip_beginning_loop(const struct script_calls *script,
                                    const struct call_stack *stack)
{
    unsigned first = next_loop(script, stack, 0), loops = 0, entries = 0;
    for (unsigned index = first; index < stack->depth; index = next_loop(script, stack, index + 1))
        loops++;
    for (unsigned index = 0; index < script->count; index++)
        entries += script->calls[index].is_entry;
    return loops == entries + 1 && !script->is_cut && first <= 1 ? first + 1 : 0;
}

void script_calls_place(const struct script_calls *script, struct call_stack *stack,
                        unsigned *callers)
{
    unsigned from = 0, placed = 0;
    for (unsigned index = 0; index < script->count; index++) {
        const struct script_call *call = &script->calls[index];
        if (!call->is_entry && index + 1 < script->count)
            continue;
        unsigned caller = next_holding(stack, from, call->anchor);
        if (caller == stack->depth)
            caller = next_loop(script, stack, placed ? from : skip_beginning_loop(script, stack));
        /* No script frame lies outside the outermost frame of a whole stack. */
        if (caller == stack->depth && stack->end == STACK_WHOLE)
            caller = placed ? from - 1 : stack->depth - 1;
        for (; placed <= index; placed++)
            callers[placed] = caller;
        from = MIN(caller + 1, stack->depth);
    }
    if (script->is_cut) {
        stack->depth = callers[script->count - 1];
        stack->end = STACK_TOO_DEEP;
        stack->outermost_in_doubt = false;
    }
}
