/* All that the unwinder may ask about the target's code. Addresses are the process's own.
 * process_code.h answers for a real process, and the unit tests answer from arrays. */
#pragma once

#include "sampler/unwind/rule.h"

struct function_frame {
    uint64_t entry; /* 0 if the function's bounds are not known */
    struct frame_size size;
};

struct code {
    /* Never 0. It differs between processes, and changes whenever an answer below might. */
    uint64_t generation;
    const void *context;
    /* What a rule points to stays valid for as long as the generation does. */
    struct rule (*rule)(const void *context, uint64_t address);
    struct function_frame (*frame)(const void *context, uint64_t address);
    struct call_site (*call_before)(const void *context, uint64_t return_address);
    /* Finds the layout of a frame from the instructions, as the architecture's analyze_frame. */
    bool (*analyze)(const void *context, uint64_t pc, bool follows_call,
                    struct frame_layout *frame);
    /* The same for the function that starts at entry, as a frame_query for a host. */
    bool (*analyze_host)(const void *context, uint64_t entry, struct frame_layout *frame);
    /* Reads a word as it is now, and not as it was in the sample. Returns 0 if it cannot. */
    uint64_t (*read_constant)(const void *context, uint64_t address);
    bool (*is_trap)(const void *context, uint64_t address); /* as the architecture's */
    /* Adds each function_exit of the function or PLT stub at an address, and returns its entry, or
     * 0. It is used only with a link register. */
    uint64_t (*find_exits)(const void *context, uint64_t address, GArray *exits);
};

/* Whether the address follows a call or starts a trampoline, as every true return address does. */
static inline bool code_can_be_returned_to(const struct code *code, uint64_t address)
{
    if (code->call_before(code->context, address).kind != CALL_NONE)
        return true;
    struct rule rule = code->rule(code->context, address);
    return rule_is_trampoline(&rule);
}
