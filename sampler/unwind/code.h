/* All that the unwinder may ask about the target's code. Addresses are the process's own. */
#pragma once

#include "sampler/unwind/rule.h"

struct function_frame {
    uint64_t entry; /* 0 if the function's bounds are not known */
    struct frame_shape shape;
};

struct code {
    /* Never 0. It differs between processes, and changes whenever an answer below might. */
    uint64_t generation;
    void *context;
    /* What a rule points to stays valid for as long as the generation does. */
    struct rule (*rule)(void *context, uint64_t address);
    struct function_frame (*frame)(void *context, uint64_t address);
    struct call_site (*call_before)(void *context, uint64_t return_address);
    /* For code with no table. False if its instructions do not show the frame. May be NULL. */
    bool (*trace)(void *context, uint64_t pc, bool follows_call, struct traced_frame *frame);
};

/* Whether a return address can be true. */
bool code_can_be_returned_to(const struct code *code, uint64_t address);
