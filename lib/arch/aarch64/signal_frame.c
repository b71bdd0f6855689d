#include "lib/arch/aarch64/signal_frame.h"

/* The other words of the frame. */
enum {
    SIGNAL_LINK = 17,
    SIGNAL_STACK_BASE,
    SIGNAL_STACK_BYTES = 20,
    SIGNAL_SP = AARCH64_SIGNAL_X0 + AARCH64_SP,
    SIGNAL_FIRST_RECORD = 74,
    SIGNAL_WORDS,
};

/* The size and the magic number of the floating-point record. It comes first, and those of SVE and
 * SME follow it, so they move nothing that is read here. */
#define FPSIMD_HEADER UINT64_C(0x0000021046508001)

static uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

/* The ucontext describes the alternate stack that it lies on. */
uint64_t aarch64_find_interrupted_sp(struct memory_range stack)
{
    const size_t needed = SIGNAL_WORDS * sizeof(uint64_t);
    for (size_t at = -stack.address % 16; at + needed <= stack.length; at += 16) {
        const uint8_t *frame = stack.bytes + at;
        if (word_at(frame, SIGNAL_FIRST_RECORD) != FPSIMD_HEADER)
            continue;
        uint64_t base = word_at(frame, SIGNAL_STACK_BASE), sp = word_at(frame, SIGNAL_SP);
        uint64_t size = word_at(frame, SIGNAL_STACK_BYTES);
        if (word_at(frame, SIGNAL_LINK) == 0 && stack.address + at - base < size &&
            sp - base >= size)
            return sp;
    }
    return 0;
}
