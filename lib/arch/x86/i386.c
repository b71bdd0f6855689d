/* 32-bit x86 programs, as a 64-bit kernel and tracer see them. */
#include <elf.h>
#include <string.h>

#include "lib/arch/architecture.h"
#include "lib/arch/x86/code.h"
#include "lib/arch/x86/trace.h"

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

/* Words of the kernel's user_regs_struct32. */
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

/* Words of its sigcontext_32. */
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

static const char *const call_names[] = {
#include "calls_32.h"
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

static struct frame_shape frame_shape(struct memory_range function, uint64_t address)
{
    return x86_frame_shape(WORD_BYTES, function, address);
}

/* Signal handlers return through the vDSO, which has a table. */
static bool was_interrupted(struct memory_range code, const struct registers *registers)
{
    return x86_was_interrupted(code, registers->value[DWARF_ESI], registers->value[DWARF_EDI]);
}

static enum landing landing(struct memory_range code)
{
    /* glibc's makecontext: lea (%esp,%ebx,4), %esp */
    return X86_STARTS_WITH(code, "\x8d\x24\x9c") ? LANDING_COROUTINE_EXIT : LANDING_NONE;
}

const struct architecture architecture_i386 = {
    .id = ARCHITECTURE_I386,
    .elf_machine = EM_386,
    .word_bytes = WORD_BYTES,
    .red_zone_bytes = 0,

    .register_count = DWARF_REGISTER_COUNT,
    .sp = DWARF_ESP,
    .fp = DWARF_EBP,
    .pc = DWARF_EIP,
    .callee_saved = REGISTER_BIT(DWARF_EBX) | REGISTER_BIT(DWARF_EBP) | REGISTER_BIT(DWARF_ESI) |
                    REGISTER_BIT(DWARF_EDI),
    .argument_registers = {DWARF_EBX, DWARF_ECX, DWARF_EDX, DWARF_ESI, DWARF_EDI, DWARF_EBP},
    .number_register = DWARF_EAX,
    .result_register = DWARF_EAX,
    /* int $0x80. The faster ways into the kernel return to just after one, too. */
    .call_instruction = {0xcd, 0x80},
    .call_instruction_bytes = 2,

    .register_set_bytes = SLOT_COUNT * WORD_BYTES,
    .register_slots = {SLOT_EAX, SLOT_ECX, SLOT_EDX, SLOT_EBX, SLOT_ESP, SLOT_EBP, SLOT_ESI,
                       SLOT_EDI, SLOT_EIP},
    .call_number_slot = SLOT_ORIG_EAX,
    .thread_pointer_slot = NO_SLOT,
    .flags_slot = SLOT_EFLAGS,
    .fault_flag = X86_RESUME_FLAG,

    .call_names = call_names,
    .call_name_count = G_N_ELEMENTS(call_names),

    .find_interrupted_sp = find_interrupted_sp,
    .was_interrupted = was_interrupted,
    .frame_shape = frame_shape,
    .call_before = x86_call_before,
    .trace_frame = x86_trace_frame,
    .landing = landing,
};
