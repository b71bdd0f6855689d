/* 64-bit x86 programs. */
#include <elf.h>

#include "lib/arch/decoder.h"
#include "lib/arch/x86/call_names.h"
#include "lib/arch/x86/data_references.h"
#include "lib/arch/x86/frame_analysis.h"
#include "lib/arch/x86/frame_size.h"
#include "lib/arch/x86/instructions.h"
#include "lib/arch/x86/plt.h"
#include "lib/arch/x86/resolver.h"
#include "lib/arch/x86/x86.h"

enum {
    DWARF_RAX,
    DWARF_RDX,
    DWARF_RCX,
    DWARF_RBX,
    DWARF_RSI,
    DWARF_RDI,
    DWARF_RBP,
    DWARF_RSP,
    DWARF_R8,
    DWARF_R9,
    DWARF_R10,
    DWARF_R11,
    DWARF_R12,
    DWARF_R13,
    DWARF_R14,
    DWARF_R15,
    DWARF_RIP,
    DWARF_REGISTER_COUNT,
};

/* The words of the kernel's user_regs_struct. */
enum {
    SLOT_R15,
    SLOT_R14,
    SLOT_R13,
    SLOT_R12,
    SLOT_RBP,
    SLOT_RBX,
    SLOT_R11,
    SLOT_R10,
    SLOT_R9,
    SLOT_R8,
    SLOT_RAX,
    SLOT_RCX,
    SLOT_RDX,
    SLOT_RSI,
    SLOT_RDI,
    SLOT_ORIG_RAX,
    SLOT_RIP,
    SLOT_EFLAGS = 18,
    SLOT_RSP,
    SLOT_FS_BASE = 21,
    SLOT_COUNT = 27,
};

/* The words of the ucontext in a signal frame. */
enum {
    CONTEXT_LINK = 1,
    CONTEXT_STACK_BASE,
    CONTEXT_STACK_BYTES = 4,
    CONTEXT_R8,
    CONTEXT_R9,
    CONTEXT_R10,
    CONTEXT_R11,
    CONTEXT_R12,
    CONTEXT_R13,
    CONTEXT_R14,
    CONTEXT_R15,
    CONTEXT_RDI,
    CONTEXT_RSI,
    CONTEXT_RBP,
    CONTEXT_RBX,
    CONTEXT_RDX,
    CONTEXT_RAX,
    CONTEXT_RCX,
    CONTEXT_RSP,
    CONTEXT_RIP,
    CONTEXT_SEGMENTS = 23,
    CONTEXT_WORDS = 28,
};

enum {
    WORD_BYTES = 8,
    USER_CODE_SEGMENT = 0x33,
};

static uint64_t word_at(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * WORD_BYTES, sizeof word);
    return word;
}

/* A signal frame holds a ucontext that describes the alternate stack it lies on. */
static uint64_t find_interrupted_sp(struct memory_range stack)
{
    const size_t needed = (size_t)CONTEXT_WORDS * WORD_BYTES;
    for (size_t at = -stack.address % 16; at + needed <= stack.length; at += 16) {
        const uint8_t *context = stack.bytes + at;
        uint64_t segments = word_at(context, CONTEXT_SEGMENTS);
        if ((uint16_t)segments != USER_CODE_SEGMENT)
            continue;
        uint64_t base = word_at(context, CONTEXT_STACK_BASE);
        uint64_t size = word_at(context, CONTEXT_STACK_BYTES);
        uint64_t sp = word_at(context, CONTEXT_RSP);
        if (word_at(context, CONTEXT_LINK) == 0 && stack.address + at - base < size &&
            sp - base >= size)
            return sp;
    }
    return 0;
}

static bool was_interrupted(struct memory_range code, const struct registers *registers)
{
    return x86_was_interrupted(code, registers->value[DWARF_RSI], registers->value[DWARF_RDI]);
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static enum trampoline trampoline(struct memory_range code)
{
    /* mov $__NR_rt_sigreturn, %rax; syscall */
    if (X86_STARTS_WITH(code, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"))
        return TRAMPOLINE_SIGNAL_RETURN;
    if (X86_STARTS_WITH(code, ENDBR64))
        code = memory_range_from(code, code.address + strlen(ENDBR64));
    /* glibc's __start_context: mov %rbx, %rsp; and a load or a pop of the next context */
    bool exits = X86_STARTS_WITH(code, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") ||
                 X86_STARTS_WITH(code, "\x48\x89\xdc\x5f");
    return exits ? TRAMPOLINE_COROUTINE_EXIT : TRAMPOLINE_NONE;
}

const struct architecture architecture_x86_64 = {
    .id = ARCHITECTURE_X86_64,
    .elf_machine = EM_X86_64,
    .word_bytes = WORD_BYTES,

    .register_count = DWARF_REGISTER_COUNT,
    .sp = DWARF_RSP,
    .fp = DWARF_RBP,
    .pc = DWARF_RIP,
    .callee_saved = REGISTER_BIT(DWARF_RBX) | REGISTER_BIT(DWARF_RBP) | REGISTER_BIT(DWARF_R12) |
                    REGISTER_BIT(DWARF_R13) | REGISTER_BIT(DWARF_R14) | REGISTER_BIT(DWARF_R15),
    .red_zone_bytes = 128,
    .stack_alignment_bytes = 16,
    .fp_to_return_address = WORD_BYTES,
    .fp_to_cfa = 2 * WORD_BYTES,
    .go_frame = x86_go_frame,

    .register_set_bytes = (size_t)SLOT_COUNT * WORD_BYTES,
    .register_slots = {SLOT_RAX, SLOT_RDX, SLOT_RCX, SLOT_RBX, SLOT_RSI, SLOT_RDI, SLOT_RBP,
                       SLOT_RSP, SLOT_R8, SLOT_R9, SLOT_R10, SLOT_R11, SLOT_R12, SLOT_R13, SLOT_R14,
                       SLOT_R15, SLOT_RIP},
    .call_number_slot = SLOT_ORIG_RAX,
    .thread_pointer_slot = SLOT_FS_BASE,
    .flags_slot = SLOT_EFLAGS,
    .fault_flag = X86_RESUME_FLAG,
    .was_interrupted = was_interrupted,

    .argument_registers = {DWARF_RDI, DWARF_RSI, DWARF_RDX, DWARF_R10, DWARF_R8, DWARF_R9},
    .number_register = DWARF_RAX,
    .result_register = DWARF_RAX,
    .call_instruction = {0x0f, 0x05}, /* syscall */
    .call_instruction_bytes = 2,
    .call_names = x86_64_call_names,
    .entry_prefix = "__x64_sys_",
    .poll_call = architecture_plain_poll,

    .signal_slots = {CONTEXT_RAX, CONTEXT_RDX, CONTEXT_RCX, CONTEXT_RBX, CONTEXT_RSI, CONTEXT_RDI,
                     CONTEXT_RBP, CONTEXT_RSP, CONTEXT_R8, CONTEXT_R9, CONTEXT_R10, CONTEXT_R11,
                     CONTEXT_R12, CONTEXT_R13, CONTEXT_R14, CONTEXT_R15, CONTEXT_RIP},
    .find_interrupted_sp = find_interrupted_sp,

    .capstone_architecture = CS_ARCH_X86,
    .capstone_mode = CS_MODE_64,
    .call_before = x86_call_before,
    .trampoline = trampoline,
    .is_trap = x86_is_trap,
    .frame_size = x86_frame_size,
    .analyze_frame = x86_analyze_frame,
    .disassemble = x86_disassemble,
    .data_references = x86_data_references,

    .relocation_types = {R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE},
    .stub_alignment_bytes = X86_STUB_ALIGNMENT_BYTES,
    .usual_stub_bytes = X86_USUAL_STUB_BYTES,
    .decode_stub = x86_decode_stub,
    .resolver_results = x86_resolver_results,
};
