#include "lib/arch/x86/machine.h"

/* In DWARF's order for x86-64; the whole register first, and then its parts. */
static const struct {
    x86_reg names[5];
    int narrow_number; /* for i386 */
} register_names[MACHINE_REGISTERS] = {
    {{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH}, 0},
    {{X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH}, 2},
    {{X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH}, 1},
    {{X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH}, 3},
    {{X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL}, 6},
    {{X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL}, 7},
    {{X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL}, 5},
    {{X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL}, 4},
    {{X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B}, -1},
    {{X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B}, -1},
    {{X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B}, -1},
    {{X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B}, -1},
    {{X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B}, -1},
    {{X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B}, -1},
    {{X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B}, -1},
    {{X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B}, -1},
};

static const struct symbolic unknown = {SYMBOLIC_UNKNOWN, 0, 0};

void x86_machine_init(struct x86_machine *machine, const struct architecture *architecture)
{
    *machine = (struct x86_machine){.architecture = architecture};
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++)
        machine->registers[number] = (struct symbolic){SYMBOLIC_SUM, number, 0};
}

/* The DWARF number of the general register that name is part of, or -1. */
static int number_of(const struct x86_machine *machine, unsigned name)
{
    for (int number = 0; name != X86_REG_INVALID && number < MACHINE_REGISTERS; number++)
        for (size_t part = 0; part < G_N_ELEMENTS(register_names->names); part++)
            if (register_names[number].names[part] == name)
                return machine->architecture->word_bytes == 8
                           ? number
                           : register_names[number].narrow_number;
    return -1;
}

static struct symbolic plus(struct symbolic value, int64_t offset)
{
    value.offset += offset;
    return value.kind == SYMBOLIC_SUM ? value : unknown;
}

static unsigned find_store(const struct x86_machine *machine, struct symbolic address)
{
    unsigned index = 0;
    while (index < machine->store_count &&
           (machine->stores[index].address.number != address.number ||
            machine->stores[index].address.offset != address.offset))
        index++;
    return index;
}

struct symbolic x86_machine_load(const struct x86_machine *machine, struct symbolic address)
{
    unsigned index = find_store(machine, address);
    if (address.kind != SYMBOLIC_SUM)
        return unknown;
    if (index < machine->store_count)
        return machine->stores[index].value;
    address.kind = SYMBOLIC_WORD;
    return address;
}

static void store(struct x86_machine *machine, struct symbolic address, struct symbolic value)
{
    unsigned index = find_store(machine, address);
    bool is_new = index == machine->store_count;
    if (address.kind != SYMBOLIC_SUM || index == MACHINE_STORES ||
        (is_new && value.kind == SYMBOLIC_UNKNOWN))
        return;
    machine->stores[index].address = address;
    machine->stores[index].value = value;
    machine->store_count += is_new;
}

static struct symbolic address_of(const struct x86_machine *machine, const x86_op_mem *memory)
{
    int base = number_of(machine, memory->base);
    bool plain = base >= 0 && memory->index == X86_REG_INVALID && !memory->segment;
    return plain ? plus(machine->registers[base], memory->disp) : unknown;
}

static struct symbolic get(const struct x86_machine *machine, const cs_x86_op *operand)
{
    if (operand->size != machine->architecture->word_bytes || operand->type == X86_OP_IMM)
        return unknown;
    if (operand->type == X86_OP_MEM)
        return x86_machine_load(machine, address_of(machine, &operand->mem));
    int number = number_of(machine, operand->reg);
    return number < 0 ? unknown : machine->registers[number];
}

static void put(struct x86_machine *machine, const cs_x86_op *operand, struct symbolic value)
{
    if (operand->size != machine->architecture->word_bytes)
        value = unknown;
    int number = operand->type == X86_OP_REG ? number_of(machine, operand->reg) : -1;
    if (number >= 0)
        machine->registers[number] = value;
    else if (operand->type == X86_OP_MEM)
        store(machine, address_of(machine, &operand->mem), value);
}

static void push(struct x86_machine *machine, struct symbolic value)
{
    struct symbolic *sp = &machine->registers[machine->architecture->sp];
    *sp = plus(*sp, -(int64_t)machine->architecture->word_bytes);
    store(machine, *sp, value);
}

static struct symbolic pop(struct x86_machine *machine)
{
    struct symbolic *sp = &machine->registers[machine->architecture->sp];
    struct symbolic value = x86_machine_load(machine, *sp);
    *sp = plus(*sp, machine->architecture->word_bytes);
    return value;
}

static void call(struct x86_machine *machine, const cs_insn *instruction)
{
    const struct architecture *architecture = machine->architecture;
    const cs_x86_op *target = instruction->detail->x86.operands;
    /* 32-bit code learns its own address by calling the next instruction. */
    if (target->type == X86_OP_IMM &&
        (uint64_t)target->imm == instruction->address + instruction->size) {
        push(machine, unknown);
        return;
    }
    for (unsigned number = 0; number < MACHINE_REGISTERS; number++)
        if (number != architecture->sp && !(architecture->callee_saved & REGISTER_BIT(number)))
            machine->registers[number] = unknown;
}

static void forget_written(struct x86_machine *machine, csh decoder, const cs_insn *instruction)
{
    cs_regs read, written;
    uint8_t read_count, written_count = 0;
    cs_regs_access(decoder, instruction, read, &read_count, written, &written_count);
    for (unsigned index = 0; index < written_count; index++) {
        int number = number_of(machine, written[index]);
        if (number >= 0)
            machine->registers[number] = unknown;
    }
}

void x86_machine_run(struct x86_machine *machine, csh decoder, const cs_insn *instruction)
{
    const cs_x86_op *first = instruction->detail->x86.operands, *second = first + 1;
    const struct architecture *architecture = machine->architecture;
    unsigned id = instruction->id;
    if ((id == X86_INS_ADD || id == X86_INS_SUB) && second->type == X86_OP_IMM) {
        int64_t amount = (int32_t)second->imm;
        put(machine, first, plus(get(machine, first), id == X86_INS_ADD ? amount : -amount));
    } else if (id == X86_INS_AND && first->type == X86_OP_REG &&
               number_of(machine, first->reg) == (int)architecture->sp) {
        bool first_time = get(machine, first).number == architecture->sp;
        put(machine, first, first_time ? (struct symbolic){SYMBOLIC_SUM, ALIGNED_SP, 0} : unknown);
    } else if (id == X86_INS_MOV) {
        put(machine, first, get(machine, second));
    } else if (id == X86_INS_LEA) {
        put(machine, first, address_of(machine, &second->mem));
    } else if (id == X86_INS_PUSH) {
        push(machine, get(machine, first));
    } else if (id == X86_INS_POP) {
        put(machine, first, pop(machine));
    } else if (id == X86_INS_PUSHFQ || id == X86_INS_PUSHFD) {
        push(machine, unknown);
    } else if (id == X86_INS_POPFQ || id == X86_INS_POPFD) {
        pop(machine);
    } else if (id == X86_INS_LEAVE) {
        machine->registers[architecture->sp] = machine->registers[architecture->fp];
        machine->registers[architecture->fp] = pop(machine);
    } else if (id == X86_INS_CALL) {
        call(machine, instruction);
    } else {
        forget_written(machine, decoder, instruction);
    }
}
