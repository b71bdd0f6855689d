#include "sampler/arch/x86_trace.h"

#include <string.h>

#include "sampler/arch/x86_machine.h"

enum {
    MAX_INSTRUCTIONS = 4096,
    MAX_FRAME_BYTES = 1 << 30,
};

struct path {
    uint64_t address;
    bool after_call;
    struct x86_machine machine;
};

/* A call may never return, and then what follows it is another part of the code. So paths that go
 * through fewer calls are tried first. */
struct search {
    const struct trace_query *query;
    bool from_entry; /* to the pc; else from the pc to a return */
    csh decoder;
    cs_insn *instruction;
    GQueue paths;
    GHashTable *visited;
    struct traced_frame *frame;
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

/* The machine has run from the function's entry, where the return address was on top. */
static bool describe_arrival(const struct x86_machine *machine, struct traced_frame *frame)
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
    return is_in_frame(machine, machine->registers[base]) || describe_saved_base(machine, frame);
}

/* The machine has run from the pc, and the return address lies extra_words below the top. */
static bool describe_return(const struct x86_machine *machine, unsigned extra_words,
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

/* A jump through one fixed word, as in a PLT, goes to another function. */
static bool is_tail_call(const struct x86_machine *machine, const cs_insn *instruction)
{
    const cs_x86_op *target = instruction->detail->x86.operands;
    if (instruction->id != X86_INS_JMP || target->type != X86_OP_MEM || target->mem.index)
        return false;
    return target->mem.base == X86_REG_RIP ||
           (machine->architecture->word_bytes == 4 &&
            (!target->mem.base || target->mem.base == X86_REG_EBX));
}

/* A PLT's first entry pushes a fixed word, on top of the symbol's number, and then jumps. */
static unsigned words_for_lazy_binding(struct memory_range code, uint64_t jump)
{
    const size_t push_bytes = 6, at = jump - code.address;
    const uint8_t *push = at >= push_bytes ? code.bytes + at - push_bytes : NULL;
    return push && push[0] == 0xff && (push[1] == 0x35 || push[1] == 0xb3) ? 2 : 0;
}

static bool decode(struct search *search, uint64_t address)
{
    struct memory_range code = search->query->code;
    size_t at = address - code.address;
    if (at >= code.length || g_hash_table_size(search->visited) >= MAX_INSTRUCTIONS ||
        !g_hash_table_add(search->visited, (void *)address))
        return false;
    const uint8_t *bytes = code.bytes + at;
    size_t length = code.length - at;
    return cs_disasm_iter(search->decoder, &bytes, &length, &address, search->instruction);
}

static bool ends_path(const struct search *search, const struct path *path)
{
    const cs_insn *instruction = search->instruction;
    unsigned id = instruction->id;
    const struct trace_query *query = search->query;
    const cs_x86_op *operand = instruction->detail->x86.operands;
    bool is_prologue =
        id == X86_INS_ENDBR64 || id == X86_INS_ENDBR32 ||
        (id == X86_INS_PUSH && operand->type == X86_OP_REG && operand->reg == X86_REG_RBP);
    bool is_padding = id == X86_INS_NOP && (path->address + instruction->size) % 16 == 0;
    bool left_function =
        query->function_end ? path->address == query->function_end : is_prologue || is_padding;
    return id == X86_INS_INT3 || id == X86_INS_UD2 || id == X86_INS_HLT ||
           (path->after_call && left_function);
}

/* 32-bit code learns its address from a function that is only `mov (%esp), REGISTER; ret`, and
 * counts on it to keep the other registers. */
static bool run_address_thunk(const struct search *search, struct x86_machine *machine)
{
    const cs_x86_op *target = search->instruction->detail->x86.operands;
    struct memory_range code = search->query->code;
    size_t at = target->imm - code.address;
    if (machine->architecture->word_bytes != 4 || search->instruction->id != X86_INS_CALL ||
        target->type != X86_OP_IMM || at >= code.length || code.length - at < 4)
        return false;
    const uint8_t *bytes = code.bytes + at;
    if (bytes[0] != 0x8b || (bytes[1] & 0xc7) != 4 || bytes[2] != 0x24 || bytes[3] != 0xc3)
        return false;
    machine->registers[bytes[1] >> 3] = (struct symbolic){.kind = SYMBOLIC_UNKNOWN};
    return true;
}

static void branch(struct search *search, const struct path *path, uint64_t address)
{
    struct path *other = g_memdup2(path, sizeof *path);
    other->address = address;
    if (path->after_call)
        g_queue_push_tail(&search->paths, other);
    else
        g_queue_push_head(&search->paths, other);
}

/* True if the path has shown the frame. Its branches are queued. */
static bool follow(struct search *search, struct path *path)
{
    const cs_insn *instruction = search->instruction;
    while (!search->from_entry || path->address != search->query->pc) {
        if (!decode(search, path->address) || ends_path(search, path))
            return false;
        bool returns = instruction->id == X86_INS_RET;
        if (returns || is_tail_call(&path->machine, instruction)) {
            unsigned words =
                returns ? 0 : words_for_lazy_binding(search->query->code, path->address);
            return !search->from_entry && describe_return(&path->machine, words, search->frame);
        }
        const cs_x86_op *target = instruction->detail->x86.operands;
        bool jumps = cs_insn_group(search->decoder, instruction, CS_GRP_JUMP) ||
                     cs_insn_group(search->decoder, instruction, CS_GRP_BRANCH_RELATIVE);
        if (!run_address_thunk(search, &path->machine))
            x86_machine_run(&path->machine, search->decoder, instruction);
        path->address += instruction->size;
        path->after_call = instruction->id == X86_INS_CALL;
        if (path->after_call || (jumps && target->type == X86_OP_IMM))
            branch(search, path, path->after_call ? path->address : (uint64_t)target->imm);
        if (path->after_call || instruction->id == X86_INS_JMP)
            return false;
    }
    return describe_arrival(&path->machine, search->frame);
}

static bool explore(struct search *search, const struct architecture *architecture, bool from_entry)
{
    const struct trace_query *query = search->query;
    struct path first = {.address = from_entry ? query->entry : query->pc,
                         .after_call = !from_entry && query->follows_call};
    x86_machine_init(&first.machine, architecture);
    search->from_entry = from_entry;
    bool found = follow(search, &first);
    for (struct path *path; (path = g_queue_pop_head(&search->paths)); g_free(path))
        found = found || follow(search, path);
    g_hash_table_remove_all(search->visited);
    return found;
}

bool x86_trace_frame(const struct architecture *architecture, const struct trace_query *query,
                     struct traced_frame *frame)
{
    struct search search = {.query = query, .frame = frame};
    cs_mode mode = architecture->word_bytes == 8 ? CS_MODE_64 : CS_MODE_32;
    if (cs_open(CS_ARCH_X86, mode, &search.decoder) != CS_ERR_OK)
        return false;
    cs_option(search.decoder, CS_OPT_DETAIL, CS_OPT_ON);
    search.instruction = cs_malloc(search.decoder);
    search.visited = g_hash_table_new(NULL, NULL);
    bool found = (query->entry && explore(&search, architecture, true)) ||
                 explore(&search, architecture, false);
    g_hash_table_unref(search.visited);
    cs_free(search.instruction, 1);
    cs_close(&search.decoder);
    return found;
}
