#include "lib/arch/aarch64/instructions.h"

#include "lib/arch/aarch64/encoding.h"

struct call_site aarch64_call_before(struct memory_range code)
{
    uint64_t address = code.address + code.length - AARCH64_INSTRUCTION_BYTES;
    struct a64_flow flow = a64_flow(a64_at(code, address), address);
    if (flow.kind != A64_CALL)
        return (struct call_site){.kind = CALL_NONE};
    return (struct call_site){flow.is_indirect ? CALL_INDIRECT : CALL_DIRECT, flow.target};
}

enum trampoline aarch64_trampoline(struct memory_range code)
{
    uint32_t words[4];
    for (size_t index = 0; index < G_N_ELEMENTS(words); index++)
        words[index] = a64_at(code, code.address + index * sizeof *words);
    /* mov x8, #__NR_rt_sigreturn, or the same to w8; svc #0 */
    if ((words[0] & 0x7fffffff) == 0x52801168 && words[1] == 0xd4000001)
        return TRAMPOLINE_SIGNAL_RETURN;
    /* glibc's __startcontext, after any bti or nop: mov x0, x19; cbnz x0, setcontext, which lies
     * just before; b exit */
    const uint32_t *body = words + a64_is_hint(words[0]);
    bool exits = body[0] == 0xaa1303e0 && (body[1] & 0xffffe01f) == 0xb5ffe000 &&
                 a64_flow(body[2], 0).kind == A64_JUMP;
    return exits ? TRAMPOLINE_COROUTINE_EXIT : TRAMPOLINE_NONE;
}

bool aarch64_is_trap(struct memory_range code)
{
    return code.length >= AARCH64_INSTRUCTION_BYTES &&
           a64_flow(a64_at(code, code.address), code.address).kind == A64_TRAP;
}
