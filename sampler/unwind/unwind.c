#include "sampler/unwind/unwind.h"

#include "sampler/unwind/frame_pointer.h"

enum {
    CACHE_INDEX_BITS = 13,
    /* Only a signal frame may lead down the stack, so this bounds a cycle in a corrupt one. */
    MAX_SIGNAL_FRAMES = 128,
    ENTRY_FRAME_BYTES = 16,
};

struct rule_cache {
    struct cache_entry {
        uint64_t address;
        uint64_t generation;
        struct rule rule;
    } entries[1 << CACHE_INDEX_BITS];
};

/* The frame that the walk has reached. */
struct walk {
    const struct snapshot *snapshot;
    const struct architecture *architecture;
    const struct code *code;
    struct registers registers;
    bool interrupted; /* its pc is the next instruction to run, and not a return address */
    unsigned signal_frames;
};

/* A step that reaches the caller gives no reason to end. */
static const enum stack_end STEPPED = STACK_WHOLE;

struct rule_cache *rule_cache_create(void)
{
    return g_new0(struct rule_cache, 1);
}

void rule_cache_destroy(struct rule_cache *cache)
{
    g_free(cache);
}

static const struct rule *find_rule(struct rule_cache *cache, const struct code *code,
                                    uint64_t address)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    struct cache_entry *entry = &cache->entries[address * golden_ratio >> (64 - CACHE_INDEX_BITS)];
    if (G_UNLIKELY(entry->address != address || entry->generation != code->generation))
        *entry =
            (struct cache_entry){address, code->generation, code->rule(code->context, address)};
    return &entry->rule;
}

/* A signal trampoline's rule should begin one byte early, but in some vDSOs it does not. */
static const struct rule *find_trampoline_rule(struct rule_cache *cache, const struct code *code,
                                               uint64_t return_address)
{
    const struct rule *rule = find_rule(cache, code, return_address);
    return rule_is_signal_frame(rule) ? rule : find_rule(cache, code, return_address - 1);
}

static bool is_known(const struct walk *walk, unsigned number)
{
    return walk->registers.known & REGISTER_BIT(number);
}

static bool infer_frame_pointer(struct walk *walk, uint64_t address)
{
    const struct architecture *architecture = walk->architecture;
    if (is_known(walk, architecture->fp))
        return false;
    uint64_t sp = walk->registers.value[architecture->sp];
    uint64_t fp = frame_pointer_infer(walk->snapshot, walk->code, address, sp);
    if (fp)
        registers_set(&walk->registers, architecture->fp, fp);
    return fp != 0;
}

static enum stack_end step_simple(struct walk *walk, const struct rule *rule, uint64_t address)
{
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    if (G_UNLIKELY(!is_known(walk, rule->base_register)) &&
        !(rule->base_register == architecture->fp && infer_frame_pointer(walk, address)))
        return STACK_UNKNOWN_REGISTER;
    uint64_t base = registers->value[rule->base_register] + rule->base_offset;
    if (base <= registers->value[architecture->sp])
        return STACK_BAD_FRAME;
    uint64_t known =
        (registers->known & architecture->callee_saved) | REGISTER_BIT(architecture->sp);
    for (unsigned index = 0; index < rule->save_count; index++) {
        unsigned number = rule->saves[index].number;
        uint64_t slot = base + rule->saves[index].words_from_base * (int)architecture->word_bytes;
        if (G_LIKELY(snapshot_read_word(walk->snapshot, slot, &registers->value[number])))
            known |= REGISTER_BIT(number);
        else
            known &= ~REGISTER_BIT(number);
    }
    registers->known = known;
    registers->value[architecture->sp] = base;
    return is_known(walk, architecture->pc) ? STEPPED : STACK_COPY_ENDED;
}

static enum stack_end restore_registers(const struct walk *walk, const struct general_rule *rule,
                                        const struct expression_context *context,
                                        struct registers *caller)
{
    const struct architecture *architecture = walk->architecture;
    *caller = walk->registers;
    caller->known &= architecture->callee_saved;
    registers_set(caller, architecture->sp, context->frame_base);
    for (unsigned number = 0; number < architecture->register_count; number++) {
        if (rule->registers[number].count == 0)
            continue;
        uint64_t value;
        enum stack_end failure = expression_fetch(rule->registers[number], context, &value);
        if (!failure)
            registers_set(caller, number, value);
        else if (number == architecture->pc || number == architecture->sp)
            return failure;
        else
            caller->known &= ~REGISTER_BIT(number);
    }
    return caller->known & REGISTER_BIT(architecture->pc) ? STEPPED : STACK_BAD_FRAME;
}

static enum stack_end step_general(struct walk *walk, const struct general_rule *rule,
                                   uint64_t address)
{
    struct expression_context context = {walk->snapshot, &walk->registers, 0};
    enum stack_end failure = expression_evaluate(rule->base, &context, &context.frame_base);
    if (failure == STACK_UNKNOWN_REGISTER && infer_frame_pointer(walk, address))
        failure = expression_evaluate(rule->base, &context, &context.frame_base);
    struct registers caller;
    failure = failure ?: restore_registers(walk, rule, &context, &caller);
    if (failure)
        return failure;
    /* An interrupted frame may hold its return address in a register, as vfork and longjmp do. */
    uint64_t sp = walk->registers.value[walk->architecture->sp];
    bool advances = caller.value[walk->architecture->sp] >= sp + !walk->interrupted;
    if (rule->signal_frame ? ++walk->signal_frames > MAX_SIGNAL_FRAMES : !advances)
        return STACK_BAD_FRAME;
    walk->registers = caller;
    return STEPPED;
}

static enum stack_end step_frame_pointer(struct walk *walk, uint64_t address)
{
    const struct architecture *architecture = walk->architecture;
    struct registers *registers = &walk->registers;
    if (!is_known(walk, architecture->fp) && !infer_frame_pointer(walk, address))
        return STACK_UNKNOWN_REGISTER;
    uint64_t fp = registers->value[architecture->fp], caller_fp, return_address;
    if (fp < registers->value[architecture->sp] || fp % architecture->word_bytes != 0 ||
        !snapshot_read_word(walk->snapshot, fp, &caller_fp) ||
        !snapshot_read_word(walk->snapshot, fp + architecture->word_bytes, &return_address) ||
        walk->code->call_before(walk->code->context, return_address).kind == CALL_NONE)
        return STACK_NO_RULE;
    registers->known = 0;
    registers_set(registers, architecture->fp, caller_fp);
    registers_set(registers, architecture->sp, fp + 2 * architecture->word_bytes);
    registers_set(registers, architecture->pc, return_address);
    return STEPPED;
}

/* The dynamic loader's entry point has no rule, but it stands where exec left the stack. */
static bool is_outermost(const struct walk *walk, const struct rule *rule)
{
    if (G_LIKELY(rule->kind != RULE_NONE))
        return rule->kind == RULE_OUTERMOST;
    return walk->snapshot->initial_sp - walk->registers.value[walk->architecture->sp] <=
               ENTRY_FRAME_BYTES ||
           (walk->interrupted && walk->snapshot->clone_side == CLONE_CHILD_SIDE);
}

static enum stack_end step(struct walk *walk, const struct rule *rule, uint64_t address)
{
    if (G_LIKELY(rule->kind == RULE_SIMPLE))
        return step_simple(walk, rule, address);
    if (rule->kind == RULE_GENERAL)
        return step_general(walk, rule->general, address);
    return rule->kind == RULE_NONE ? step_frame_pointer(walk, address) : STACK_NO_RULE;
}

static enum stack_end walk_stack(struct walk *walk, struct rule_cache *cache,
                                 struct call_stack *stack)
{
    while (stack->depth < RECORD_MAX_STACK_DEPTH) {
        uint64_t pc = walk->registers.value[walk->architecture->pc];
        uint64_t address = pc - !walk->interrupted;
        const struct rule *rule = find_rule(cache, walk->code, address);
        if (G_UNLIKELY(rule->kind == RULE_NONE) && !walk->interrupted)
            rule = find_trampoline_rule(cache, walk->code, pc);
        if (G_UNLIKELY(rule->kind == RULE_UNMAPPED)) {
            stack->left_known_code = true;
            if (!walk->interrupted)
                return STACK_BAD_FRAME;
        }
        /* A handler "returns" to the first instruction of the trampoline, which made no call. */
        bool signal_frame = rule_is_signal_frame(rule);
        stack->addresses[stack->depth++] = signal_frame ? pc : address;
        if (is_outermost(walk, rule))
            return STACK_WHOLE;
        enum stack_end failure = step(walk, rule, address);
        if (failure)
            return failure;
        walk->interrupted = signal_frame;
    }
    return STACK_TOO_DEEP;
}

void unwind(const struct snapshot *snapshot, const struct code *code, struct rule_cache *cache,
            struct call_stack *stack)
{
    struct walk walk = {
        .snapshot = snapshot,
        .architecture = snapshot->architecture,
        .code = code,
        .registers = snapshot->registers,
        .interrupted = true,
    };
    stack->depth = 0;
    stack->left_known_code = false;
    /* Going back to before the system call makes the parent's frame one that has a rule. */
    if (snapshot->clone_side == CLONE_PARENT_SIDE)
        walk.registers.value[walk.architecture->pc] -=
            walk.architecture->call_instruction_bytes + 1;
    stack->end = walk_stack(&walk, cache, stack);
}
