#include "lib/arch/aarch64/system_calls.h"

#include "lib/arch/aarch64/encoding.h"

/* Linux ignores the immediate. */
static bool is_supervisor_call(uint32_t word)
{
    return (word & 0xffe0001f) == 0xd4000001;
}

/* mov x8, #number, or the same to w8 */
static bool sets_other_number(uint32_t word, uint64_t number)
{
    return (word & 0x7fe0001f) == (0x52800000 | AARCH64_X8) && a64_field(word, 5, 16) != number;
}

/* A function may begin just after a call that never returns, such as exit or rt_sigreturn. */
enum call_place aarch64_call_place(struct memory_range code, uint64_t pc, uint64_t number)
{
    const uint64_t bytes = AARCH64_INSTRUCTION_BYTES;
    if (is_supervisor_call(a64_at(code, pc)))
        return PLACE_AT_CALL;
    return is_supervisor_call(a64_at(code, pc - bytes)) &&
                   !sets_other_number(a64_at(code, pc - 2 * bytes), number)
               ? PLACE_AFTER_CALL
               : PLACE_ELSEWHERE;
}

bool aarch64_jumps_to(struct memory_range code, uint64_t address)
{
    for (uint64_t at = code.address; at - code.address < code.length;
         at += AARCH64_INSTRUCTION_BYTES)
        if (a64_flow(a64_at(code, at), at).target == address)
            return true;
    return false;
}

/* The mask is the same for every process. xpaclri clears those bits of the link register, and does
 * nothing on a processor that cannot sign. */
uint64_t aarch64_own_signature_mask(void)
{
#ifdef __aarch64__
    const uint64_t user_bits = (UINT64_C(1) << 55) - 1;
    register uint64_t link __asm__("x30") = user_bits;
    __asm__("hint #7" : "+r"(link));
    return user_bits & ~link;
#else
    return 0;
#endif
}
