/* How to get from a frame to its caller, at one instruction. The frame's base is the value that the
 * stack pointer had in the caller. */
#pragma once

#include "sampler/unwind/expression.h"

enum rule_kind {
    RULE_UNMAPPED,  /* the address is not code */
    RULE_NONE,      /* it is code, but no table covers it */
    RULE_OUTERMOST, /* there is no caller */
    RULE_SIMPLE,    /* nearly all: the base is a register plus a number, and saves lie near it */
    RULE_GENERAL,
    RULE_GENERATED,      /* like RULE_NONE, but the code is in no file and may change */
    RULE_COROUTINE_EXIT, /* outermost, and returned to though it made no call */
    RULE_STACK_SWITCH,   /* the frame pointer leads to the caller, which may be on another stack */
    RULE_INJECTED,       /* like RULE_NONE, but a signal handler has made up the call */
};

enum {
    RULE_MAX_SAVES = 8
};

struct general_rule {
    bool signal_frame; /* the "caller" was interrupted, and made no call */
    struct expression base;
    struct expression registers[REGISTER_LIMIT]; /* empty for one that the table does not mention */
};

struct rule {
    uint8_t kind;
    uint8_t base_register;
    uint8_t save_count;
    int32_t base_offset;
    union {
        struct {
            uint8_t number;
            int8_t words_from_base;
        } saves[RULE_MAX_SAVES]; /* the return address is one of them */
        struct general_rule *general;
    };
};

static inline bool rule_is_signal_frame(const struct rule *rule)
{
    return rule->kind == RULE_GENERAL && rule->general->signal_frame;
}

/* A function "returns" to the first instruction of such code, which made no call. */
static inline bool rule_is_landing(const struct rule *rule)
{
    return rule->kind == RULE_COROUTINE_EXIT || rule_is_signal_frame(rule);
}
