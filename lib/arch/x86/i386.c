/* 32-bit x86 programs, as a 64-bit kernel and tracer see them. */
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
    DWARF_EAX,
    DWARF_ECX,
    DWARF_EDX,
    DWARF_EBX,
    DWARF_ESP,
    DWARF_EBP,
    DWARF_ESI,
    DWARF_EDI,
    DWARF_EIP,
    DWARF_REGISTER_COUNT,
};

/* The words of the kernel's user_regs_struct32. */
enum {
    SLOT_EBX,
    SLOT_ECX,
    SLOT_EDX,
    SLOT_ESI,
    SLOT_EDI,
    SLOT_EBP,
    SLOT_EAX,
    SLOT_ORIG_EAX = 11,
    SLOT_EIP,
    SLOT_EFLAGS = 14,
    SLOT_ESP,
    SLOT_COUNT = 17,
};

/* The words of the kernel's sigcontext_32. */
enum {
    CONTEXT_ESP = 7,
    CONTEXT_CS = 15,
    CONTEXT_ESP_AT_SIGNAL = 17,
    CONTEXT_SS,
    CONTEXT_WORDS,
};

enum {
    WORD_BYTES = 4,
    USER_CODE_SEGMENT = 0x23,
    USER_STACK_SEGMENT = 0x2b,
};

/* The older kind of signal frame does not describe the alternate stack. So this looks for saved
 * registers whose stack pointer lies outside the copy. */
static uint64_t find_interrupted_sp(struct memory_range stack)
{
    uint32_t context[CONTEXT_WORDS];
    for (size_t at = -stack.address % WORD_BYTES; at + sizeof context <= stack.length;
         at += WORD_BYTES) {
        if (stack.bytes[at + CONTEXT_CS * WORD_BYTES] != USER_CODE_SEGMENT)
            continue;
        memcpy(context, stack.bytes + at, sizeof context);
        if (context[CONTEXT_CS] == USER_CODE_SEGMENT && context[CONTEXT_SS] == USER_STACK_SEGMENT &&
            context[CONTEXT_ESP] == context[CONTEXT_ESP_AT_SIGNAL] &&
            context[CONTEXT_ESP] - stack.address >= stack.length)
            return context[CONTEXT_ESP];
    }
    return 0;
}

static bool was_interrupted(struct memory_range code, const struct registers *registers)
{
    return x86_was_interrupted(code, registers->value[DWARF_ESI], registers->value[DWARF_EDI]);
}

/* Signal handlers return through the vDSO, which has a call-frame table. */
static enum trampoline trampoline(struct memory_range code)
{
    /* glibc's makecontext: lea (%esp,%ebx,4), %esp */
    return X86_STARTS_WITH(code, "\x8d\x24\x9c") ? TRAMPOLINE_COROUTINE_EXIT : TRAMPOLINE_NONE;
}

const struct architecture architecture_i386 = {
    .id = ARCHITECTURE_I386,
    .elf_machine = EM_386,
    .word_bytes = WORD_BYTES,

    .register_count = DWARF_REGISTER_COUNT,
    .sp = DWARF_ESP,
    .fp = DWARF_EBP,
    .pc = DWARF_EIP,
    .callee_saved = REGISTER_BIT(DWARF_EBX) | REGISTER_BIT(DWARF_EBP) | REGISTER_BIT(DWARF_ESI) |
                    REGISTER_BIT(DWARF_EDI),
    .red_zone_bytes = 0,
    .stack_alignment_bytes = 16,
    .fp_to_return_address = WORD_BYTES,
    .fp_to_cfa = 2 * WORD_BYTES,
    .go_frame = x86_go_frame,

    .register_set_bytes = SLOT_COUNT * WORD_BYTES,
    .register_slots = {SLOT_EAX, SLOT_ECX, SLOT_EDX, SLOT_EBX, SLOT_ESP, SLOT_EBP, SLOT_ESI,
                       SLOT_EDI, SLOT_EIP},
    .call_number_slot = SLOT_ORIG_EAX,
    .thread_pointer_slot = NO_SLOT,
    .flags_slot = SLOT_EFLAGS,
    .fault_flag = X86_RESUME_FLAG,
    .was_interrupted = was_interrupted,

    .argument_registers = {DWARF_EBX, DWARF_ECX, DWARF_EDX, DWARF_ESI, DWARF_EDI, DWARF_EBP},
    .number_register = DWARF_EAX,
    .result_register = DWARF_EAX,
    /* int $0x80. The faster ways into the kernel return to just after one, too. */
    .call_instruction = {0xcd, 0x80},
    .call_instruction_bytes = 2,
    .call_names = i386_call_names,
    .entry_prefix = "__ia32_sys_",
    .own_call_prefix = "ia32_",
    .poll_call = architecture_plain_poll,

    .find_interrupted_sp = find_interrupted_sp,

    .capstone_architecture = CS_ARCH_X86,
    .capstone_mode = CS_MODE_32,
    .call_before = x86_call_before,
    .trampoline = trampoline,
    .is_trap = x86_is_trap,
    .frame_size = x86_frame_size,
    .analyze_frame = x86_analyze_frame,
    .disassemble = x86_disassemble,
    .data_references = x86_data_references,

    .relocation_types = {R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE},
    .stub_alignment_bytes = X86_STUB_ALIGNMENT_BYTES,
    .usual_stub_bytes = X86_USUAL_STUB_BYTES,
    .decode_stub = x86_decode_stub,
    .resolver_results = x86_resolver_results,
};
