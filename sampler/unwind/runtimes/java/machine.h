/* All in which HotSpot's generated code differs between architectures. Its tables export next to
 * none of it. x86_64.c and aarch64.c each define one machine. */
#pragma once

#include <glib.h>

#include "lib/arch/registers.h"
#include "lib/base/memory_range.h"

/* What code is doing at an address at which its frame may not be whole. */
enum java_stage {
    STAGE_BODY,      /* the frame pointer is that of the interpreted method */
    STAGE_ENTRY,     /* the method has been called, and has no frame yet */
    STAGE_FILLING,   /* it has set the frame pointer, but has not saved its caller's sp */
    STAGE_INTRINSIC, /* it will never have a frame */
    STAGE_LEAVING,   /* its frame has only the frame pointer and the return address left */
    STAGE_EXIT,      /* its frame may have been left */
    STAGE_JUMPING,   /* it is an adapter or a stub that has no frame, and ends with a jump */
    STAGE_LIMIT,
};

enum {
    /* Stands for the register in which an interpreted method is given its caller's sp. */
    SENDER_SP = REGISTER_LIMIT,
    MAX_CALLER_PLACES = 4,
};

/* A register plus an offset, or the word at that address. */
struct java_operand {
    enum {
        OPERAND_NONE,
        OPERAND_VALUE,
        OPERAND_WORD,
    } kind;
    uint8_t number, offset;
};

// clang-format off
#define JAVA_VALUE(number, offset) {OPERAND_VALUE, number, offset}
#define JAVA_WORD_AT(number, offset) {OPERAND_WORD, number, offset}
// clang-format on

struct java_caller_place {
    struct java_operand pc, sp, fp;
};

struct java_machine {
    /* The slots of an interpreted frame, in words from its frame pointer. */
    int locals_slot, bytecode_slot, lowest_slot;
    int call_wrapper_slot; /* the same in the call stub's frame */
    /* Registers of the interpreter. */
    unsigned method, bytecode, sender_sp, sender_sp_in_17;
    /* Without this, the interpreter pushes the slots one by one after it has set the frame pointer,
     * and then its operands. With it, the sp lies below room for all operands, and an interpreted
     * callee's frame begins within that room. The same holds for the call stub. */
    bool reserves_operands;
    /* Generational ZGC keeps an address above so many bits, or for 0 above its lowest remap bit. */
    unsigned color_bits;

    /* For an address in one of the interpreter's codelets, which may be where methods begin. */
    enum java_stage (*find_stage)(struct memory_range codelet, bool is_entry, uint64_t pc);
    /* How many bytes the code pops, from its start on, that it has not pushed and that are no part
     * of a frame. NULL if the instructions are not asked. */
    unsigned (*count_pushed_bytes)(struct memory_range code);
    /* Where the caller may be found in each stage, the likeliest place first. */
    struct java_caller_place callers[STAGE_LIMIT][MAX_CALLER_PLACES];
};

extern const struct java_machine java_machine_aarch64, java_machine_x86_64;
