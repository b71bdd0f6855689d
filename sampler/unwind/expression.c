#include "sampler/unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_LIMIT = 32,
    STEP_LIMIT = 256,
    BRANCH_BYTES = 3, /* a branch counts from the end of its opcode and operand */
};

struct machine {
    const struct expression_context *context;
    uint64_t stack[STACK_LIMIT];
    unsigned depth;
    enum stack_end failure; /* the first one; later steps work on zeros */
};

static uint64_t give_up(struct machine *machine, enum stack_end reason)
{
    machine->failure = machine->failure ?: reason;
    return 0;
}

static bool is_narrow(const struct machine *machine)
{
    return machine->context->snapshot->architecture->word_bytes == 4;
}

static int64_t as_signed(const struct machine *machine, uint64_t value)
{
    return is_narrow(machine) ? (int32_t)value : (int64_t)value;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == STACK_LIMIT)
        give_up(machine, STACK_BAD_FRAME);
    else
        machine->stack[machine->depth++] = is_narrow(machine) ? (uint32_t)value : value;
}

static uint64_t pop(struct machine *machine)
{
    return machine->depth ? machine->stack[--machine->depth] : give_up(machine, STACK_BAD_FRAME);
}

static uint64_t peek(struct machine *machine, uint64_t below_top)
{
    return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
                                      : give_up(machine, STACK_BAD_FRAME);
}

static uint64_t read_register(struct machine *machine, uint64_t number)
{
    const struct registers *registers = machine->context->registers;
    const struct snapshot *snapshot = machine->context->snapshot;
    if (snapshot->vector_granules && number == snapshot->architecture->vector_granules_register)
        return snapshot->vector_granules;
    bool known = number < REGISTER_LIMIT && (registers->known & REGISTER_BIT(number));
    return known ? registers->value[number] : give_up(machine, STACK_UNKNOWN_REGISTER);
}

static uint64_t read_memory(struct machine *machine, uint64_t address, uint64_t bytes)
{
    uint64_t value;
    if (bytes > sizeof value)
        return give_up(machine, STACK_BAD_FRAME);
    if (snapshot_read(machine->context->snapshot, address, bytes, &value))
        return value;
    if (!machine->failure)
        *machine->context->missed = address;
    return give_up(machine, STACK_COPY_ENDED);
}

static uint64_t compute_binary(struct machine *machine, unsigned opcode)
{
    uint64_t right = pop(machine), left = pop(machine);
    int64_t signed_right = as_signed(machine, right), signed_left = as_signed(machine, left);
    bool divisible = right != 0 && !(signed_left == INT64_MIN && signed_right == -1);
    // clang-format off
    switch (opcode) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_div: return divisible ? (uint64_t)(signed_left / signed_right)
                                     : give_up(machine, STACK_BAD_FRAME);
    case DW_OP_mod: return right ? left % right : give_up(machine, STACK_BAD_FRAME);
    case DW_OP_and: return left & right;
    case DW_OP_or: return left | right;
    case DW_OP_xor: return left ^ right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_shr: return right < 64 ? left >> right : 0;
    case DW_OP_shra: return signed_left >> MIN(right, 63);
    case DW_OP_eq: return left == right;
    case DW_OP_ne: return left != right;
    case DW_OP_lt: return signed_left < signed_right;
    case DW_OP_le: return signed_left <= signed_right;
    case DW_OP_gt: return signed_left > signed_right;
    case DW_OP_ge: return signed_left >= signed_right;
    default: return give_up(machine, STACK_BAD_FRAME);
    }
    // clang-format on
}

/* For the operations that leave one new value on top. */
static uint64_t compute(struct machine *machine, const Dwarf_Op *operation)
{
    unsigned opcode = operation->atom;
    unsigned word_bytes = machine->context->snapshot->architecture->word_bytes;
    // clang-format off
    switch (opcode) {
    case DW_OP_lit0 ... DW_OP_lit31: return opcode - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts: return operation->number;
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(machine, opcode - DW_OP_breg0) + operation->number;
    case DW_OP_bregx: return read_register(machine, operation->number) + operation->number2;
    case DW_OP_reg0 ... DW_OP_reg31: return read_register(machine, opcode - DW_OP_reg0);
    case DW_OP_regx: return read_register(machine, operation->number);
    case DW_OP_call_frame_cfa: return machine->context->cfa;
    case DW_OP_dup: return peek(machine, 0);
    case DW_OP_over: return peek(machine, 1);
    case DW_OP_pick: return peek(machine, operation->number);
    case DW_OP_deref: return read_memory(machine, pop(machine), word_bytes);
    case DW_OP_deref_size: return read_memory(machine, pop(machine), operation->number);
    case DW_OP_plus_uconst: return pop(machine) + operation->number;
    case DW_OP_neg: return -pop(machine);
    case DW_OP_not: return ~pop(machine);
    case DW_OP_abs: return as_signed(machine, peek(machine, 0)) < 0 ? -pop(machine) : pop(machine);
    default: return compute_binary(machine, opcode);
    }
    // clang-format on
}

/* Moves the top value below the next count - 1. */
static void sink_top(struct machine *machine, unsigned count)
{
    if (machine->depth < count) {
        give_up(machine, STACK_BAD_FRAME);
        return;
    }
    uint64_t *lowest = machine->stack + machine->depth - count, top = lowest[count - 1];
    memmove(lowest + 1, lowest, (count - 1) * sizeof top);
    *lowest = top;
}

static size_t branch_target(struct machine *machine, struct expression expression, size_t from)
{
    const Dwarf_Op *branch = &expression.operations[from];
    uint64_t offset = branch->offset + BRANCH_BYTES + (int16_t)branch->number;
    for (size_t index = 0; index < MIN(expression.count, STEP_LIMIT); index++)
        if (expression.operations[index].offset == offset)
            return index;
    if (offset < expression.operations[expression.count - 1].offset)
        give_up(machine, STACK_BAD_FRAME);
    return expression.count;
}

/* Returns the index of the next operation. */
static size_t execute(struct machine *machine, struct expression expression, size_t index)
{
    const Dwarf_Op *operation = &expression.operations[index];
    switch (operation->atom) {
    case DW_OP_skip:
        return branch_target(machine, expression, index);
    case DW_OP_bra:
        return pop(machine) ? branch_target(machine, expression, index) : index + 1;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        sink_top(machine, 2);
        break;
    case DW_OP_rot:
        sink_top(machine, 3);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value:
        break;
    default:
        push(machine, compute(machine, operation));
    }
    return index + 1;
}

enum stack_end expression_evaluate(struct expression expression,
                                   const struct expression_context *context, uint64_t *value)
{
    struct machine machine = {.context = context};
    size_t index = 0;
    for (unsigned steps = 0; index < expression.count && !machine.failure; steps++) {
        if (steps == STEP_LIMIT)
            return STACK_BAD_FRAME;
        index = execute(&machine, expression, index);
    }
    *value = pop(&machine);
    return machine.failure;
}

enum stack_end expression_fetch(struct expression expression,
                                const struct expression_context *context, uint64_t *value)
{
    enum stack_end failure = expression_evaluate(expression, context, value);
    if (failure)
        return failure;
    unsigned last = expression.operations[expression.count - 1].atom;
    bool is_value = last == DW_OP_stack_value || last == DW_OP_regx ||
                    (last >= DW_OP_reg0 && last <= DW_OP_reg31);
    if (is_value || snapshot_read_word(context->snapshot, *value, value))
        return STACK_WHOLE;
    *context->missed = *value;
    return STACK_COPY_ENDED;
}
