/* What differs between the processors that a target may run on. Registers are numbered as in DWARF.
 */
#pragma once

#include <stddef.h>

#include "lib/record/record.h"
#include "sampler/target/procfs/text.h"

enum {
    REGISTER_LIMIT = 33,
    NO_SLOT = -1,
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct registers {
    uint64_t known; /* a REGISTER_BIT for each value that is valid */
    uint64_t value[REGISTER_LIMIT];
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

/* Bytes of the target, and the address that they have there. */
struct memory_range {
    uint64_t address;
    const uint8_t *bytes;
    size_t length;
};

/* How far a function's frame pointer lies above its stack pointer at some instruction. */
struct frame_shape {
    uint64_t bytes;
    bool exact; /* else unknown: the function aligns its stack, uses alloca, or has no prologue */
};

/* What the instruction before a return address is. */
struct call_site {
    enum {
        CALL_NONE,
        CALL_INDIRECT,
        CALL_DIRECT,
    } kind;
    uint64_t target; /* of a direct call */
};

/* A question about code that has no call-frame table. */
struct trace_query {
    struct memory_range code; /* around pc */
    uint64_t pc;
    bool follows_call;     /* pc is a return address */
    uint64_t entry;        /* where a call enters the function, or 0 if that is not known */
    uint64_t function_end; /* or 0 */
};

/* The frame's base is the caller's stack pointer. The return address lies just below it. */
struct traced_frame {
    unsigned base_register;
    int64_t base_offset;
    uint64_t kept;                    /* a REGISTER_BIT for each that holds the caller's value */
    int32_t saved_at[REGISTER_LIMIT]; /* from the base, or 0 */
    struct frame_shape shape;         /* where the base counts from the frame pointer */
    /* A function that aligns its stack may save the base. Then the register and the offset give the
     * address of a word, and the base is that word plus the adjustment. */
    bool base_is_saved;
    int32_t base_adjustment;
    uint64_t saved_from_word; /* a REGISTER_BIT for each saved_at that counts from that address */
};

/* Code that a function returns to although it did not call that function. */
enum landing {
    LANDING_NONE,
    LANDING_SIGNAL_RETURN,
    LANDING_COROUTINE_EXIT, /* of one made by makecontext */
};

struct architecture {
    enum architecture_id id;
    unsigned elf_machine;
    unsigned word_bytes;
    unsigned red_zone_bytes; /* that a function may use below its stack pointer */

    unsigned register_count;
    unsigned sp, fp, pc;
    uint64_t callee_saved;
    uint8_t argument_registers[CALL_ARGUMENT_COUNT]; /* of a system call */
    uint8_t number_register, result_register;
    uint8_t call_instruction[4];
    unsigned call_instruction_bytes;

    /* Where ptrace's NT_PRSTATUS register set keeps things, in words. */
    size_t register_set_bytes;
    int8_t register_slots[REGISTER_LIMIT];
    int8_t call_number_slot;
    int8_t thread_pointer_slot; /* or NO_SLOT */
    int8_t flags_slot;
    uint64_t fault_flag; /* that a thread has among its flags on its way back from a fault */

    const char *const *call_names; /* by number, with gaps */
    size_t call_name_count;

    /* If the bytes hold the frame that the kernel pushed on entering an alternate signal stack, the
     * stack pointer of the code that the signal interrupted. Else 0. */
    uint64_t (*find_interrupted_sp)(struct memory_range stack);

    /* Whether an interrupt, and no fault, has set fault_flag at the instruction that starts here.
     */
    bool (*was_interrupted)(struct memory_range code, const struct registers *registers);

    /* The shape at address, within the code of a whole function. */
    struct frame_shape (*frame_shape)(struct memory_range function, uint64_t address);

    /* The call that ends where the code ends. */
    struct call_site (*call_before)(struct memory_range code);

    /* False if the instructions do not show the frame. */
    bool (*trace_frame)(const struct architecture *architecture, const struct trace_query *query,
                        struct traced_frame *frame);

    /* What starts where the code starts. */
    enum landing (*landing)(struct memory_range code);

    /* At LANDING_SIGNAL_RETURN, how many words above the stack pointer each register is saved. */
    uint8_t signal_slots[REGISTER_LIMIT];
};

extern const struct architecture architecture_x86_64, architecture_i386;

/* These are NULL for an architecture that is not supported. */
const struct architecture *architecture_for_elf(unsigned elf_machine, unsigned elf_class);
const struct architecture *architecture_for_register_set(size_t bytes);
