#include "lib/arch/frame_layout.h"

enum {
    MAX_FRAME_BYTES = 1 << 30
};

/* Whether the value lies at most a frame's size below what the register held at the start. */
static bool is_below(struct symbolic value, unsigned number)
{
    return symbolic_counts_from(value, number) && value.offset <= 0 &&
           value.offset > -MAX_FRAME_BYTES;
}

static bool is_near(struct symbolic value)
{
    return value.offset > -MAX_FRAME_BYTES && value.offset < MAX_FRAME_BYTES;
}

static bool is_callers_value(struct symbolic value)
{
    return value.number != NEW_SP && symbolic_is_original(value, value.number);
}

static uint64_t kept_registers(const struct symbolic_state *state)
{
    uint64_t kept = 0;
    for (unsigned number = 0; number < state->architecture->pc; number++)
        kept |= symbolic_is_original(state->registers[number], number) ? REGISTER_BIT(number) : 0;
    return kept;
}

/* Looks for the original stack pointer in the part of the frame that lies below the alignment, or
 * on the new stack. */
static bool describe_saved_cfa(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic sp = state->registers[architecture->sp];
    unsigned origin = sp.kind == SYMBOLIC_SUM ? sp.number : NEW_SP;
    unsigned base =
        origin == NEW_SP && symbolic_counts_from(state->registers[architecture->fp], origin)
            ? architecture->fp
            : architecture->sp;
    int64_t word = 0;
    for (unsigned index = 0; index < state->store_count && !frame->cfa_is_saved; index++) {
        struct symbolic address = state->stores[index].address, value = state->stores[index].value;
        if (!symbolic_counts_from(address, origin) || !is_near(address) ||
            !symbolic_counts_from(value, architecture->sp) || !is_near(value))
            continue;
        word = address.offset;
        frame->cfa_is_saved = true;
        frame->cfa_adjustment = (int32_t)(architecture_pushed_by_call(architecture) - value.offset);
    }
    if (!frame->cfa_is_saved || !symbolic_counts_from(state->registers[base], origin) ||
        !is_near(state->registers[base]))
        return false;
    frame->cfa_register = base;
    frame->cfa_offset = word - state->registers[base].offset;
    for (unsigned index = 0; index < state->store_count; index++) {
        struct symbolic address = state->stores[index].address, value = state->stores[index].value;
        if (symbolic_counts_from(address, origin) && is_near(address) && is_callers_value(value) &&
            !frame->saved_at[value.number]) {
            frame->saved_at[value.number] = (int32_t)(address.offset - word);
            frame->saved_from_word |= REGISTER_BIT(value.number);
        }
    }
    return true;
}

/* After the stack is aligned or switched, a register holds the original stack pointer until it is
 * saved. */
static bool describe_cfa_in_register(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    for (unsigned number = 0; number < architecture->pc; number++) {
        struct symbolic value = state->registers[number];
        if (!symbolic_counts_from(value, architecture->sp) || !is_near(value))
            continue;
        frame->cfa_register = number;
        frame->cfa_offset = architecture_pushed_by_call(architecture) - value.offset;
        return true;
    }
    return false;
}

/* A link register that an epilogue has popped is the only place left of the return address. */
static void describe_saves(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic sp = state->registers[architecture->sp];
    for (unsigned index = state->store_count; index-- > 0;) {
        struct symbolic address = state->stores[index].address, value = state->stores[index].value;
        if (!is_below(address, architecture->sp) || !is_callers_value(value))
            continue;
        bool is_popped = architecture->link_register && frame->kept & REGISTER_BIT(value.number) &&
                         is_below(sp, architecture->sp) && address.offset < sp.offset;
        if (!is_popped)
            frame->saved_at[value.number] =
                (int32_t)(address.offset - architecture_pushed_by_call(architecture));
    }
}

static bool describe_cfa(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic fp = state->registers[architecture->fp],
                    sp = state->registers[architecture->sp];
    bool framed = is_below(fp, architecture->sp) &&
                  symbolic_is_original(symbolic_load(state, fp), architecture->fp);
    bool has_sp = is_below(sp, architecture->sp);
    if (framed && has_sp)
        frame->size = (struct frame_size){fp.offset - sp.offset, true};
    frame->cfa_register = framed || !has_sp ? architecture->fp : architecture->sp;
    struct symbolic base = state->registers[frame->cfa_register];
    if (is_below(base, architecture->sp)) {
        frame->cfa_offset = architecture_pushed_by_call(architecture) - base.offset;
        return true;
    }
    struct frame_layout aligned = *frame;
    if (!describe_saved_cfa(state, &aligned))
        return describe_cfa_in_register(state, frame);
    *frame = aligned;
    return true;
}

/* The highest of these registers that holds the return address, or 0. */
static unsigned find_link_among(const struct symbolic_state *state, uint64_t registers)
{
    unsigned link = state->architecture->link_register, number = link;
    while (number > 0 && !(registers & REGISTER_BIT(number) &&
                           symbolic_is_original(state->registers[number], link)))
        number--;
    return number;
}

/* A copy on the stack or in a callee-saved register is preferred, since another way to the same
 * place may have made a call. */
static bool describe_return_address(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    unsigned link = architecture->link_register;
    frame->saved_at[architecture->pc] =
        link ? frame->saved_at[link] : -(int32_t)architecture->word_bytes;
    if (link && frame->saved_from_word & REGISTER_BIT(link))
        frame->saved_from_word |= REGISTER_BIT(architecture->pc);
    if (frame->saved_at[architecture->pc])
        return true;
    frame->return_register =
        find_link_among(state, architecture->callee_saved) ?: find_link_among(state, UINT64_MAX);
    return frame->return_register;
}

bool layout_from_entry(const struct symbolic_state *state, struct frame_layout *frame)
{
    *frame = (struct frame_layout){.kept = kept_registers(state)};
    describe_saves(state, frame);
    return describe_cfa(state, frame) && describe_return_address(state, frame);
}

bool layout_of_host(const struct symbolic_state *state, struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic sp = state->registers[architecture->sp];
    if (!is_below(sp, architecture->sp) || sp.offset == 0 || !layout_from_entry(state, frame) ||
        frame->return_register)
        return false;
    frame->cfa_register = architecture->sp;
    frame->cfa_offset = architecture_pushed_by_call(architecture) - sp.offset;
    frame->kept = 0;
    return true;
}

/* A return address that a call has pushed marks the CFA, even if the function pops arguments. */
static struct symbolic cfa_at_exit(const struct architecture *architecture, struct frame_exit exit)
{
    struct symbolic slot = {SYMBOLIC_SUM, exit.return_address.number, exit.return_address.offset};
    if (architecture->link_register)
        return exit.sp;
    return exit.return_address.kind == SYMBOLIC_WORD ? symbolic_plus(slot, architecture->word_bytes)
                                                     : SYMBOLIC_NONE;
}

bool layout_from_exit(const struct symbolic_state *state, struct frame_exit exit,
                      struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic cfa = cfa_at_exit(architecture, exit), source = state->new_sp_source;
    struct symbolic address = exit.return_address;
    bool is_saved = address.kind == SYMBOLIC_WORD && address.number == cfa.number &&
                    address.offset >= 0 && address.offset < cfa.offset;
    bool is_in_register = is_callers_value(address) && address.number > 0;
    if (cfa.kind != SYMBOLIC_SUM || cfa.offset < 0 || !is_near(cfa) ||
        !(is_saved || is_in_register))
        return false;
    if (cfa.number != NEW_SP)
        *frame = (struct frame_layout){.cfa_register = cfa.number, .cfa_offset = cfa.offset};
    else if (source.kind == SYMBOLIC_WORD)
        *frame = (struct frame_layout){source.number, source.offset, .cfa_is_saved = true,
                                       .cfa_adjustment = (int32_t)cfa.offset};
    else
        return false;
    frame->returns_at_cfa =
        symbolic_counts_from(exit.sp, cfa.number) && exit.sp.offset == cfa.offset;
    frame->kept = kept_registers(state);
    for (unsigned number = 0; number < architecture->pc; number++) {
        struct symbolic value = state->registers[number];
        if (value.kind == SYMBOLIC_WORD && value.number == cfa.number && is_near(value))
            frame->saved_at[number] = (int32_t)(value.offset - cfa.offset);
    }
    frame->saved_at[architecture->pc] = is_saved ? (int32_t)(address.offset - cfa.offset) : 0;
    frame->return_register = is_saved ? 0 : address.number;
    return true;
}

bool layout_from_later(const struct symbolic_state *state, const struct frame_layout *later,
                       struct frame_layout *frame)
{
    const struct architecture *architecture = state->architecture;
    struct symbolic sp = state->registers[architecture->sp];
    if (!symbolic_counts_from(sp, architecture->sp) || sp.offset < 0 ||
        later->cfa_register >= architecture->pc ||
        state->registers[later->cfa_register].kind != SYMBOLIC_SUM)
        return false;
    struct symbolic_state returning = *state;
    struct symbolic cfa = symbolic_plus(state->registers[later->cfa_register], later->cfa_offset);
    for (unsigned number = 0; number <= architecture->pc; number++)
        if (later->saved_at[number])
            returning.registers[number] =
                symbolic_load(state, symbolic_plus(cfa, later->saved_at[number]));
    returning.registers[architecture->sp] = cfa;
    struct symbolic address = returning.registers[later->return_register ?: architecture->pc];
    return layout_from_exit(&returning, (struct frame_exit){address, cfa}, frame);
}
