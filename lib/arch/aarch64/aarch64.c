#include "lib/arch/aarch64/aarch64.h"

#include <elf.h>

#include "lib/arch/aarch64/call_names.h"
#include "lib/arch/aarch64/constants.h"
#include "lib/arch/aarch64/disassembly.h"
#include "lib/arch/aarch64/exits.h"
#include "lib/arch/aarch64/frame_analysis.h"
#include "lib/arch/aarch64/instructions.h"
#include "lib/arch/aarch64/plt.h"
#include "lib/arch/aarch64/signal_frame.h"
#include "lib/arch/aarch64/system_calls.h"
#include "lib/arch/decoder.h"

enum {
    WORD_BYTES = 8,
    /* The kernel's user_pt_regs has the registers in DWARF's order, and then pstate. */
    SLOT_PSTATE = AARCH64_REGISTER_COUNT,
    SLOT_COUNT,
};

static struct go_frame go_frame(const struct architecture *architecture G_GNUC_UNUSED,
                                uint64_t bytes)
{
    return (struct go_frame){.cfa = bytes, .first_argument = bytes + WORD_BYTES};
}

const struct architecture architecture_aarch64 = {
    .id = ARCHITECTURE_AARCH64,
    .elf_machine = EM_AARCH64,
    .word_bytes = WORD_BYTES,
    .tag_mask = UINT64_C(0xff) << 56,
    .own_signature_mask = aarch64_own_signature_mask,

    .register_count = AARCH64_REGISTER_COUNT,
    .sp = AARCH64_SP,
    .fp = AARCH64_FP,
    .pc = AARCH64_PC,
    .link_register = AARCH64_LR,
    .vector_granules_register = AARCH64_VG,
    .callee_saved = REGISTER_BIT(AARCH64_LR) - REGISTER_BIT(AARCH64_X19), /* x19 to x29 */
    .red_zone_bytes = 2 * WORD_BYTES, /* C has none, but Go keeps the frame pointer there */
    .stack_alignment_bytes = 16,
    .fp_to_return_address = WORD_BYTES,
    .fp_to_cfa = 2 * WORD_BYTES,
    .go_frame = go_frame,

    .register_set_bytes = (size_t)SLOT_COUNT * WORD_BYTES,
    .register_slots = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                       17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .call_number_slot = NO_SLOT,
    .thread_pointer_slot = NO_SLOT,
    .flags_slot = SLOT_PSTATE,
    .notes = {.thread_pointer = NT_ARM_TLS,
              .vector_length = NT_ARM_SVE,
              .signature_mask = NT_ARM_PAC_MASK,
              .call_number = NT_ARM_SYSTEM_CALL},

    .argument_registers = {0, 1, 2, 3, 4, 5},
    .number_register = AARCH64_X8,
    .result_register = AARCH64_X0,
    .call_instruction = {0x01, 0x00, 0x00, 0xd4}, /* svc #0 */
    .call_instruction_bytes = AARCH64_INSTRUCTION_BYTES,
    .call_names = aarch64_call_names,
    .entry_prefix = "__arm64_sys_",
    .own_call_prefix = "arm64_",
    .call_place = aarch64_call_place,
    .jumps_to = aarch64_jumps_to,
    .poll_call = architecture_ppoll,

    .signal_slots = {39, 40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 53, 54, 55,
                     56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70, 71},
    .find_interrupted_sp = aarch64_find_interrupted_sp,

    .capstone_architecture = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_LITTLE_ENDIAN,
    .instruction_bytes = AARCH64_INSTRUCTION_BYTES,
    .call_before = aarch64_call_before,
    .trampoline = aarch64_trampoline,
    .is_trap = aarch64_is_trap,
    .find_exits = aarch64_find_exits,
    .frame_size = aarch64_frame_size,
    .analyze_frame = aarch64_analyze_frame,
    .disassemble = aarch64_disassemble,
    .data_references = aarch64_data_references,

    .relocation_types = {R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE},
    .stub_alignment_bytes = AARCH64_INSTRUCTION_BYTES,
    .usual_stub_bytes = 16,
    .decode_stub = aarch64_decode_stub,
    .resolver_results = aarch64_resolver_results,
};
