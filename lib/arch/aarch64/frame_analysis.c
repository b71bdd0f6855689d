#include "lib/arch/aarch64/frame_analysis.h"

#include "lib/arch/aarch64/emulator.h"
#include "lib/arch/aarch64/plt.h"
#include "lib/arch/frame_search.h"

enum {
    STEP = AARCH64_INSTRUCTION_BYTES,
    ARGUMENT_REGISTERS = 8,
    MAX_BYTES_TO_FRAME =
        8 * STEP, /* from a function's start to where it lowers the stack pointer */
};

static bool lowers_sp(uint32_t word)
{
    bool subtracts = (word & 0xff8003ff) == 0xd10003ff || (word & 0xffe003ff) == 0xcb2003ff;
    return subtracts || (a64_rn(word) == AARCH64_SP && a64_access(word).increment < 0);
}

/* A jump through a register may also stay in its function, as for a switch. Then no epilogue has
 * run before it. */
static bool follows_epilogue(const struct symbolic_state *state)
{
    struct symbolic link = state->registers[AARCH64_LR], sp = state->registers[AARCH64_SP];
    return link.kind == SYMBOLIC_WORD && symbolic_counts_from(sp, link.number) &&
           link.offset < sp.offset;
}

static struct emulated_step leave(struct symbolic return_address, struct symbolic sp)
{
    return (struct emulated_step){STEP_EXIT, .exit = {return_address, sp}};
}

static struct emulated_step jump_through_register(const struct frame_query *query,
                                                  struct memory_range code, uint64_t address,
                                                  const struct symbolic_state *state)
{
    unsigned number = a64_rn(a64_at(code, address)), pushed_bytes = 0;
    struct symbolic target = a64_value(state, number);
    bool can_follow =
        target.kind == SYMBOLIC_CONSTANT && (query->distant || a64_at(code, target.offset));
    if (!can_follow && aarch64_ends_stub(code, address, &pushed_bytes))
        return leave(state->registers[AARCH64_LR],
                     symbolic_plus(state->registers[AARCH64_SP], pushed_bytes));
    if (target.kind != SYMBOLIC_CONSTANT && follows_epilogue(state))
        return leave(state->registers[AARCH64_LR], state->registers[AARCH64_SP]);
    return (struct emulated_step){STEP_JUMP, STEP,
                                  target.kind == SYMBOLIC_CONSTANT ? target.offset : 0,
                                  .goes_to_argument = target.number < ARGUMENT_REGISTERS &&
                                                      symbolic_is_original(target, target.number)};
}

static struct emulated_step run(void *query, struct memory_range code, uint64_t address,
                                struct symbolic_state *state)
{
    uint32_t word = a64_at(code, address);
    struct a64_flow flow = a64_flow(word, address);
    if (flow.kind == A64_TRAP)
        return (struct emulated_step){.kind = STEP_FAILS};
    if (flow.kind == A64_RETURN) /* retaa and retab have no field for the register */
        return leave(a64_value(state, a64_field(word, 11, 1) ? AARCH64_LR : a64_rn(word)),
                     state->registers[AARCH64_SP]);
    if (flow.kind == A64_JUMP && flow.is_indirect)
        return jump_through_register(query, code, address, state);
    a64_emulate(state, word, address);
    bool pushes_frame_record = (word & 0xffe07fff) == 0xa9a07bfd;
    return (struct emulated_step){flow.kind == A64_CALL   ? STEP_CALL
                                  : flow.kind == A64_JUMP ? STEP_JUMP
                                                          : STEP_NEXT,
                                  STEP, flow.target,
                                  .is_outside_body = a64_signs_link(word) || pushes_frame_record};
}

/* A run of instructions that nothing falls into but a call or a branch, and that makes a frame. */
static enum entry_sign judge_entry(struct memory_range code, uint64_t address)
{
    uint32_t before = a64_at(code, address - STEP);
    if (address % STEP || (a64_flow(before, 0).kind == A64_NEXT && before != A64_NOP))
        return ENTRY_UNLIKELY;
    for (uint64_t at = address; at - address < MAX_BYTES_TO_FRAME; at += STEP) {
        uint32_t word = a64_at(code, at);
        if (a64_flow(word, 0).kind != A64_NEXT || word == A64_NOP)
            break;
        if (lowers_sp(word))
            return ENTRY_LIKELY;
    }
    return ENTRY_UNLIKELY;
}

bool aarch64_analyze_frame(const struct architecture *architecture, const struct frame_query *query,
                           struct frame_layout *frame)
{
    return frame_search(architecture, &(struct emulator){(void *)query, STEP, run, judge_entry},
                        query, frame);
}

static bool has_frame_record(const struct symbolic_state *state)
{
    struct symbolic fp = state->registers[AARCH64_FP];
    return symbolic_counts_from(fp, AARCH64_SP) &&
           symbolic_is_original(symbolic_load(state, fp), AARCH64_FP);
}

/* Whether an instruction of the body gives the stack pointer a value that only a run would show. */
static bool allocates(const struct symbolic_state *state, struct symbolic old_sp)
{
    struct symbolic sp = state->registers[AARCH64_SP];
    return !symbolic_counts_from(sp, AARCH64_SP) || sp.offset < old_sp.offset;
}

/* Compilers make a function's whole frame in one run of instructions, with at most a loop that
 * probes it. Early returns may come before that run. */
struct frame_size aarch64_frame_size(const struct architecture *architecture,
                                     struct memory_range function, uint64_t address)
{
    struct symbolic_state state;
    symbolic_init(&state, architecture);
    uint64_t at = function.address, end = function.address + function.length;
    for (; at < MIN(address & -(uint64_t)STEP, end); at += STEP) {
        uint32_t word = a64_at(function, at);
        struct a64_flow flow = a64_flow(word, at);
        bool is_probing =
            flow.kind == A64_BRANCH && flow.target < at && at - flow.target < MAX_BYTES_TO_FRAME;
        if (flow.kind != A64_NEXT && !is_probing && has_frame_record(&state))
            break;
        if (flow.kind == A64_RETURN || flow.kind == A64_JUMP)
            symbolic_init(&state, architecture);
        a64_emulate(&state, word, at);
    }
    struct symbolic fp = state.registers[AARCH64_FP], sp = state.registers[AARCH64_SP];
    if (address >= end || !has_frame_record(&state) || !symbolic_counts_from(sp, AARCH64_SP) ||
        fp.offset < sp.offset)
        return (struct frame_size){0};
    /* The scan goes on past the address, because an alloca there may have run before it. */
    for (; at < end; at += STEP) {
        a64_emulate(&state, a64_at(function, at), at);
        if (allocates(&state, sp))
            return (struct frame_size){0};
        state.registers[AARCH64_FP] = fp;
        state.registers[AARCH64_SP] = sp;
    }
    return (struct frame_size){(uint64_t)fp.offset - sp.offset, true};
}
