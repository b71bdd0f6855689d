#include "lib/arch/aarch64/encoding.h"
#include "sampler/unwind/runtimes/java/machine.h"

enum {
    X9 = 9,
    X12 = 12,
    X13 = 13,
    X19 = 19,
    X20 = 20, /* the top of the operands, and on the way out the caller's sp */
    X22 = 22,
    X23 = 23,
    FP = AARCH64_FP,
    LR = AARCH64_LR,
    SP = AARCH64_SP,
};

enum {
    STEP = AARCH64_INSTRUCTION_BYTES,
    EXIT_BYTES = 8 * STEP, /* from the end of the frame to the return */
};

#define SET_FRAME_POINTER UINT32_C(0x910143fd) /* add x29, sp, #80 */
#define SAVE_SENDER_SP UINT32_C(0xa90403ff)    /* stp xzr, xN, [sp, #64] */
#define SECOND_OF_PAIR UINT32_C(0x00007c00)
#define POP_FRAME UINT32_C(0xa8c17bfd)          /* ldp x29, x30, [sp], #16 */
#define RESTORE_SP UINT32_C(0x9100029f)         /* mov sp, x20 */
#define RESTORE_ALIGNED_SP UINT32_C(0x927cee9f) /* and sp, x20, #-16 */
#define DROP_PAIR UINT32_C(0x910043ff)          /* add sp, sp, #16 */
#define SET_SP UINT32_C(0x9100001f)             /* add or sub sp, xN, #immediate */
#define ADD_OR_SUBTRACT_MASK UINT32_C(0xbf80001f)

/* The first such instruction from an address on, or 0. */
static uint64_t find_instruction(struct memory_range code, uint64_t from, uint32_t instruction,
                                 uint32_t ignored_bits)
{
    for (uint64_t address = from; address - code.address < code.length; address += STEP)
        if ((a64_at(code, address) & ~ignored_bits) == instruction)
            return address;
    return 0;
}

/* A collector's barrier pops a frame too, but it does not go on to restore the sp. */
static bool leaves_method(struct memory_range code, uint64_t pop)
{
    for (uint64_t address = pop; address < pop + EXIT_BYTES; address += STEP) {
        uint32_t word = a64_at(code, address);
        if (word == RESTORE_SP || word == RESTORE_ALIGNED_SP)
            return true;
        if (a64_flow(word, address).kind != A64_NEXT)
            break;
    }
    return false;
}

/* The instruction that pops the method's frame, if it is at the pc or leads straight there. */
static uint64_t find_exit(struct memory_range code, uint64_t pc)
{
    for (uint64_t address = pc; pc - address < EXIT_BYTES; address -= STEP) {
        uint32_t word = a64_at(code, address);
        if (word == POP_FRAME)
            return leaves_method(code, address) ? address : 0;
        if (address < pc && a64_flow(word, address).kind != A64_NEXT)
            break;
    }
    return 0;
}

static enum java_stage find_stage(struct memory_range codelet, bool is_entry, uint64_t pc)
{
    uint64_t pop = find_exit(codelet, pc);
    if (pop)
        return pop == pc ? STAGE_LEAVING : STAGE_EXIT;
    if (!is_entry)
        return STAGE_BODY;
    uint64_t prologue = find_instruction(codelet, codelet.address, SET_FRAME_POINTER, 0);
    if (!prologue)
        return STAGE_INTRINSIC;
    if (pc <= prologue)
        return STAGE_ENTRY;
    return pc <= find_instruction(codelet, prologue, SAVE_SENDER_SP, SECOND_OF_PAIR) ? STAGE_FILLING
                                                                                     : STAGE_BODY;
}

/* Code pushes registers around a barrier, and version 17 a pair of words around a call to C. What
 * lies in the usual place of the return address may then be an old one, so it cannot be tried. */
static unsigned count_pushed_bytes(struct memory_range code)
{
    int64_t popped = 0, most = 0;
    for (uint64_t address = code.address; address - code.address < code.length; address += STEP) {
        uint32_t word = a64_at(code, address);
        struct a64_flow flow = a64_flow(word, address);
        struct a64_access access = a64_access(word);
        if ((flow.kind != A64_NEXT && flow.kind != A64_BRANCH && flow.kind != A64_CALL) ||
            (access.count == 2 && access.registers[0] == FP && access.registers[1] == LR))
            break;
        if (access.bytes && a64_rn(word) == SP)
            popped += access.increment;
        else if (word == DROP_PAIR)
            popped += 2 * sizeof(uint64_t);
        else if ((word & ADD_OR_SUBTRACT_MASK) == SET_SP)
            break;
        most = MAX(most, popped);
    }
    return most;
}

// clang-format off
#define IN(number) JAVA_VALUE(number, 0)
#define BY_RECORD(sp) {JAVA_WORD_AT(FP, 8), IN(sp), JAVA_WORD_AT(FP, 0)}

/* An intrinsic keeps its return address in x19 or x23 while it calls. On the way out, the caller's
 * sp passes from x9 to x20. */
const struct java_machine java_machine_aarch64 = {
    .locals_slot = -8, .bytecode_slot = -9, .lowest_slot = -10, .call_wrapper_slot = -8,
    .method = X12, .bytecode = X22, .sender_sp = X19, .sender_sp_in_17 = X13,
    .reserves_operands = true,
    .color_bits = 16,
    .find_stage = find_stage, .count_pushed_bytes = count_pushed_bytes,
    .callers = {
        [STAGE_ENTRY] =     {{IN(LR), IN(SENDER_SP), IN(FP)}},
        [STAGE_FILLING] =   {BY_RECORD(SENDER_SP)},
        [STAGE_INTRINSIC] = {{IN(LR), IN(SENDER_SP), IN(FP)}, {IN(X19), IN(SP), IN(FP)},
                             {IN(X23), IN(SP), IN(FP)}},
        [STAGE_LEAVING] =   {BY_RECORD(X20), BY_RECORD(X9)},
        [STAGE_EXIT] =      {{IN(LR), IN(X20), IN(FP)}, {IN(LR), IN(X9), IN(FP)}},
        [STAGE_JUMPING] =   {{IN(LR), IN(SP), IN(FP)}, {IN(LR), IN(SENDER_SP), IN(FP)}},
    },
};
// clang-format on
