#include "lib/arch/x86/trace.h"

#include <string.h>

#include "lib/arch/x86/frame.h"

enum {
    MAX_INSTRUCTIONS = 4096,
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
            return !search->from_entry && x86_describe_return(&path->machine, words, search->frame);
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
    return x86_describe_arrival(&path->machine, search->frame);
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
