#include "lib/arch/x86/frame.h"

enum {
    MAX_FRAME_BYTES = 1 << 30
};

static bool is_in_frame(const struct x86_machine *machine, struct symbolic value)
{
    return value.kind == SYMBOLIC_SUM && value.number == machine->architecture->sp &&
           value.offset <= 0 && value.offset > -MAX_FRAME_BYTES;
}

static bool is_original(struct symbolic value, unsigned number)
{
    return value.kind == SYMBOLIC_SUM && value.number == number && value.offset == 0;
}

static bool is_aligned(struct symbolic value)
{
    return value.kind == SYMBOLIC_SUM && value.number == ALIGNED_SP && value.offset <= 0 &&
           value.offset > -MAX_FRAME_BYTES;
}

/* Looks in the aligned part of the frame for the stack pointer as it was before. */
static bool describe_saved_base(const struct x86_machine *machine, struct traced_frame *frame)
{
    const struct architecture *architecture = machine->architecture;
    unsigned base =
        is_aligned(machine->registers[architecture->fp]) ? architecture->fp : architecture->sp;
    int64_t word = 0;
    for (unsigned index = 0; index < machine->store_count && !frame->base_is_saved; index++) {
        struct symbolic value = machine->stores[index].value;
        word = machine->stores[index].address.offset;
        frame->base_is_saved = is_aligned(machine->stores[index].address) &&
                               value.kind == SYMBOLIC_SUM && value.number == architecture->sp;
        frame->base_adjustment = architecture->word_bytes - value.offset;
    }
    frame->base_register = base;
    frame->base_offset = word - machine->registers[base].offset;
    for (unsigned index = 0; index < machine->store_count; index++) {
        struct symbolic address = machine->stores[index].address;
        struct symbolic value = machine->stores[index].value;
        if (is_aligned(address) && is_original(value, value.number) &&
            !frame->saved_at[value.number]) {
            frame->saved_at[value.number] = address.offset - word;
            frame->saved_from_word |= REGISTER_BIT(value.number);
        }
    }
    return frame->base_is_saved && is_aligned(machine->registers[base]);
}

/* Between aligning the stack and saving the old stack pointer, a register holds that. */
static bool describe_held_base(const struct x86_machine *machine, struct traced_frame *frame)
{
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++) {
        struct symbolic value = machine->registers[number];
        if (value.kind != SYMBOLIC_SUM || value.number != machine->architecture->sp)
            continue;
        frame->base_register = number;
        frame->base_offset = machine->architecture->word_bytes - value.offset;
        return true;
    }
    return false;
}

bool x86_describe_arrival(const struct x86_machine *machine, struct traced_frame *frame)
{
    const struct architecture *architecture = machine->architecture;
    int64_t word_bytes = architecture->word_bytes;
    struct symbolic fp = machine->registers[architecture->fp];
    bool framed =
        is_in_frame(machine, fp) && is_original(x86_machine_load(machine, fp), architecture->fp);
    bool has_sp = is_in_frame(machine, machine->registers[architecture->sp]);
    unsigned base = framed || !has_sp ? architecture->fp : architecture->sp;
    *frame = (struct traced_frame){.base_register = base,
                                   .base_offset = word_bytes - machine->registers[base].offset};
    if (framed && has_sp)
        frame->shape =
            (struct frame_shape){fp.offset - machine->registers[architecture->sp].offset, true};
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++)
        frame->kept |= is_original(machine->registers[number], number) ? REGISTER_BIT(number) : 0;
    for (unsigned index = machine->store_count; index-- > 0;) {
        struct symbolic address = machine->stores[index].address;
        struct symbolic value = machine->stores[index].value;
        if (is_in_frame(machine, address) && is_original(value, value.number))
            frame->saved_at[value.number] = address.offset - word_bytes;
    }
    if (is_in_frame(machine, machine->registers[base]))
        return true;
    struct traced_frame aligned = *frame;
    if (!describe_saved_base(machine, &aligned))
        return describe_held_base(machine, frame);
    *frame = aligned;
    return true;
}

bool x86_describe_return(const struct x86_machine *machine, unsigned extra_words,
                         struct traced_frame *frame)
{
    const struct architecture *architecture = machine->architecture;
    struct symbolic top = machine->registers[architecture->sp];
    top.offset += extra_words * architecture->word_bytes;
    struct symbolic slot = x86_machine_load(machine, top);
    if (slot.kind != SYMBOLIC_WORD || slot.number == ALIGNED_SP || slot.offset < 0 ||
        slot.offset > MAX_FRAME_BYTES)
        return false;
    *frame = (struct traced_frame){.base_register = slot.number,
                                   .base_offset = slot.offset + architecture->word_bytes};
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++) {
        struct symbolic value = machine->registers[number];
        frame->kept |= is_original(value, number) ? REGISTER_BIT(number) : 0;
        if (value.kind == SYMBOLIC_WORD && value.number == slot.number)
            frame->saved_at[number] = value.offset - frame->base_offset;
    }
    return true;
}
