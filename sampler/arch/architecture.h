/* What differs between the processors that a target may run on. Registers are numbered as in DWARF.
 */
#pragma once

#include <stddef.h>

#include "record.h"
#include "sampler/procfs/text.h"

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

    const char *const *call_names; /* by number, with gaps */
    size_t call_name_count;

    /* If the bytes hold the frame that the kernel pushed on entering an alternate signal stack, the
     * stack pointer of the code that the signal interrupted. Else 0. */
    uint64_t (*find_interrupted_sp)(struct memory_range stack);

    /* The shape at address, within the code of a whole function. */
    struct frame_shape (*frame_shape)(struct memory_range function, uint64_t address);

    /* The call that ends where the code ends. */
    struct call_site (*call_before)(struct memory_range code);
};

extern const struct architecture architecture_x86_64, architecture_i386;

/* These are NULL for an architecture that is not supported. */
const struct architecture *architecture_for_elf(unsigned elf_machine, unsigned elf_class);
const struct architecture *architecture_for_register_set(size_t bytes);
