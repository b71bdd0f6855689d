/* A rule says how to get from a frame to its caller, at one instruction. As in DWARF, the CFA
 * (canonical frame address) is the value that the stack pointer had in the caller. */
#pragma once

#include "sampler/unwind/expression.h"

enum rule_kind {
    RULE_UNMAPPED,  /* the address is not code */
    RULE_NONE,      /* it is code, but no table covers it */
    RULE_OUTERMOST, /* there is no caller */
    RULE_SIMPLE,    /* the usual case: the CFA is a register plus an offset, with saves near it */
    RULE_GENERAL,   /* any other row of a table, as DWARF expressions */
    RULE_GENERATED, /* like RULE_NONE, but the code is in no file and may change */
    RULE_COROUTINE_EXIT, /* a trampoline that is also the outermost frame */
    RULE_STACK_SWITCH,   /* the frame pointer leads to the caller, which may be on another stack */
    RULE_INJECTED,       /* like RULE_NONE, but a signal handler has faked the call to this code */
};

enum {
    RULE_MAX_SAVES = 12
};

struct general_rule {
    bool signal_frame; /* the "caller" was interrupted, and made no call */
    struct expression cfa;
    struct expression registers[REGISTER_LIMIT]; /* empty for one that the table does not mention */
};

/* A function that resumes an exception's handler saves register 0, in which it passes the
 * exception, although no caller expects that to be kept. */
static inline bool general_rule_may_throw(const struct general_rule *rule)
{
    return !rule->signal_frame && rule->registers[0].count > 0;
}

struct rule {
    uint8_t kind;
    uint8_t cfa_register;
    uint8_t save_count : 7;
    bool overrules_table : 1;
    uint8_t return_register; /* holds the return address, or is 0 if that is saved */
    int32_t cfa_offset;      /* a switch and an injected call have the size of their frame here */
    union {
        struct {
            uint16_t number : 6;
            int16_t words_from_cfa : 10;
        } saves[RULE_MAX_SAVES]; /* a saved return address has the pc's number */
        struct general_rule *general;
    };
};

static inline bool rule_is_signal_frame(const struct rule *rule)
{
    return rule->kind == RULE_GENERAL && rule->general->signal_frame;
}

/* A function returns to the first instruction of a trampoline, although that made no call. */
static inline bool rule_is_trampoline(const struct rule *rule)
{
    return rule->kind == RULE_COROUTINE_EXIT || rule_is_signal_frame(rule);
}
