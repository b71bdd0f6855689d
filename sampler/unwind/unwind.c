#include "sampler/unwind/unwind.h"

#include "sampler/unwind/fallback.h"
#include "sampler/unwind/fiber_root.h"
#include "sampler/unwind/runtimes/runtimes.h"

enum {
    CACHE_INDEX_BITS = 13
};

struct rule_cache {
    struct cache_entry {
        uint64_t address;
        uint64_t generation;
        struct rule rule;
        bool ends_call; /* the next address follows a call */
    } entries[1 << CACHE_INDEX_BITS];
};

struct rule_cache *rule_cache_create(void)
{
    return g_new0(struct rule_cache, 1);
}

void rule_cache_destroy(struct rule_cache *cache)
{
    g_free(cache);
}

G_GNUC_NO_INLINE static void fill_entry(struct cache_entry *entry, const struct code *code,
                                        uint64_t address)
{
    *entry =
        (struct cache_entry){address, code->generation, code->rule(code->context, address), false};
    entry->ends_call = code->call_before(code->context, address + 1).kind != CALL_NONE;
}

static inline const struct cache_entry *find_entry(struct rule_cache *cache,
                                                   const struct code *code, uint64_t address)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    struct cache_entry *entry = &cache->entries[address * golden_ratio >> (64 - CACHE_INDEX_BITS)];
    if (G_UNLIKELY(entry->address != address || entry->generation != code->generation))
        fill_entry(entry, code, address);
    return entry;
}

/* Returns the rule for a caller, or NULL if no function can return to that address. */
static const struct rule *find_caller_rule(struct rule_cache *cache, const struct code *code,
                                           uint64_t return_address)
{
    const struct cache_entry *entry = find_entry(cache, code, return_address - 1);
    if (G_LIKELY(entry->ends_call && entry->rule.kind == RULE_SIMPLE))
        return &entry->rule;
    /* A signal trampoline's rule should begin one byte early, but not every one does. */
    const struct rule *trampoline = &find_entry(cache, code, return_address)->rule;
    if (rule_is_trampoline(trampoline))
        return trampoline;
    entry = find_entry(cache, code, return_address - 1);
    enum rule_kind kind = entry->rule.kind;
    bool possible = kind == RULE_GENERATED
                        ? code_can_be_returned_to(code, return_address)
                        : entry->ends_call || kind == RULE_OUTERMOST || kind == RULE_UNMAPPED ||
                              rule_is_signal_frame(&entry->rule);
    return possible ? &entry->rule : NULL;
}

/* If a rule needs a caller-saved register during a call, its author knew that the callee preserves
 * it, as in OpenSSL's AES-GCM. A step marks such a register unknown, but leaves its value there. */
G_GNUC_NO_INLINE static bool recover_register(struct cursor *cursor, unsigned number,
                                              uint64_t address)
{
    if (number == cursor->architecture->fp)
        return cursor_infer_frame_pointer(cursor, address);
    return cursor->scratch & REGISTER_BIT(number);
}

static void note_interruption(struct cursor *cursor)
{
    cursor->interrupted = true;
    cursor->scratch = cursor->registers.known & ~cursor->architecture->callee_saved;
}

static enum stack_end step_simple(struct cursor *cursor, const struct rule *rule, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    struct registers *registers = &cursor->registers;
    if (G_UNLIKELY(!cursor_knows(cursor, rule->cfa_register)) &&
        !recover_register(cursor, rule->cfa_register, address))
        return STACK_UNKNOWN_REGISTER;
    uint64_t cfa = registers->value[rule->cfa_register] + rule->cfa_offset;
    if (cfa <= registers->value[architecture->sp])
        return STACK_BAD_FRAME;
    uint64_t known =
        (registers->known & architecture->callee_saved) | REGISTER_BIT(architecture->sp);
    for (unsigned index = 0; index < rule->save_count; index++) {
        unsigned number = rule->saves[index].number;
        uint64_t slot = cfa + rule->saves[index].words_from_cfa * (int)architecture->word_bytes;
        if (G_LIKELY(snapshot_read_word(cursor->snapshot, slot, &registers->value[number])))
            known |= REGISTER_BIT(number);
        else
            known &= ~REGISTER_BIT(number);
    }
    registers->known = known;
    registers->value[architecture->sp] = cfa;
    return cursor_knows(cursor, architecture->pc) ? STEPPED : STACK_COPY_ENDED;
}

static enum stack_end restore_registers(const struct cursor *cursor,
                                        const struct general_rule *rule,
                                        const struct expression_context *context,
                                        struct registers *caller)
{
    const struct architecture *architecture = cursor->architecture;
    *caller = cursor->registers;
    caller->known &= architecture->callee_saved;
    registers_set(caller, architecture->sp, context->cfa);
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

static enum stack_end step_general(struct cursor *cursor, const struct general_rule *rule,
                                   uint64_t address)
{
    struct expression_context context = {cursor->snapshot, &cursor->registers, 0};
    enum stack_end failure = expression_evaluate(rule->cfa, &context, &context.cfa);
    if (failure == STACK_UNKNOWN_REGISTER && cursor_infer_frame_pointer(cursor, address))
        failure = expression_evaluate(rule->cfa, &context, &context.cfa);
    struct registers caller;
    failure = failure ?: restore_registers(cursor, rule, &context, &caller);
    if (failure)
        return failure;
    /* An interrupted frame may hold its return address in a register, as vfork and longjmp do. */
    uint64_t sp = cursor_sp(cursor);
    bool advances = caller.value[cursor->architecture->sp] >= sp + !cursor->interrupted;
    if (rule->signal_frame ? ++cursor->stack_switches > MAX_STACK_SWITCHES : !advances)
        return STACK_BAD_FRAME;
    cursor->registers = caller;
    return STEPPED;
}

static bool is_outermost(const struct cursor *cursor, const struct rule *rule)
{
    if (G_LIKELY(rule->kind != RULE_NONE))
        return rule->kind == RULE_OUTERMOST || rule->kind == RULE_COROUTINE_EXIT;
    return runtimes_find_outermost(cursor);
}

static enum stack_end step_unusual(struct cursor *cursor, const struct rule *rule, uint64_t address)
{
    if (rule->kind == RULE_GENERAL)
        return step_general(cursor, rule->general, address);
    if (rule->kind == RULE_STACK_SWITCH)
        return fallback_step_to_other_stack(cursor, address);
    return rule->kind == RULE_UNMAPPED ? STACK_NO_RULE : fallback_step(cursor, rule->kind, address);
}

static void note_highest_sp(const struct cursor *cursor, struct call_stack *stack)
{
    uint64_t sp = cursor_sp(cursor);
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        if (sp - cursor->snapshot->ranges[index].address <= cursor->snapshot->ranges[index].length)
            stack->highest_sp[index] = MAX(stack->highest_sp[index], sp);
}

/* For a return address that follows no call. last_cfa_register is that of the last step, if that
 * followed a table. */
G_GNUC_NO_INLINE static enum stack_end
end_without_caller(const struct cursor *cursor, int last_cfa_register, struct call_stack *stack)
{
    enum fiber_root root =
        last_cfa_register < 0
            ? ROOT_NONE
            : fiber_root_find(cursor, (unsigned)last_cfa_register == cursor->architecture->sp);
    if (root == ROOT_NONE)
        return STACK_BAD_FRAME;
    stack->left_known_code = false;
    stack->sps[stack->depth] = cursor_sp(cursor);
    if (root == ROOT_STUB)
        stack->addresses[stack->depth++] = cursor_pc(cursor);
    return STACK_WHOLE;
}

static enum stack_end walk_frames(struct cursor *cursor, struct rule_cache *cache,
                                  struct call_stack *stack)
{
    int last_cfa_register = -1;
    while (stack->depth < RECORD_MAX_STACK_DEPTH) {
        uint64_t pc = cursor_pc(cursor);
        uint64_t address = pc - !cursor->interrupted;
        const struct rule *rule = G_UNLIKELY(cursor->interrupted || cursor->was_jumped_from)
                                      ? &find_entry(cache, cursor->code, address)->rule
                                      : find_caller_rule(cache, cursor->code, pc);
        if (G_UNLIKELY(!rule))
            return end_without_caller(cursor, last_cfa_register, stack);
        stack->sps[stack->depth] = cursor_sp(cursor);
        if (G_LIKELY(rule->kind == RULE_SIMPLE)) {
            stack->addresses[stack->depth++] = address;
            enum stack_end failure = step_simple(cursor, rule, address);
            if (failure)
                return failure;
            cursor->interrupted = false;
            last_cfa_register = rule->cfa_register;
            continue;
        }
        if (rule->kind == RULE_UNMAPPED) {
            stack->left_known_code = true;
            if (!cursor->interrupted)
                return end_without_caller(cursor, last_cfa_register, stack);
        }
        last_cfa_register = -1;
        bool interrupts = rule_is_signal_frame(rule) || rule->kind == RULE_INJECTED;
        stack->addresses[stack->depth++] = rule_is_trampoline(rule) ? pc : address;
        stack->met_stack_switch |= rule->kind == RULE_STACK_SWITCH;
        note_highest_sp(cursor, stack);
        if (is_outermost(cursor, rule))
            return STACK_WHOLE;
        cursor->was_jumped_from = false;
        enum stack_end failure = step_unusual(cursor, rule, address);
        if (failure && rule->kind == RULE_STACK_SWITCH &&
            cursor_knows(cursor, cursor->architecture->fp))
            stack->missed_frame = cursor_fp(cursor);
        if (failure)
            return failure;
        cursor->interrupted = false;
        if (interrupts)
            note_interruption(cursor);
    }
    return STACK_TOO_DEEP;
}

static struct cursor unwind_once(const struct snapshot *snapshot, const struct code *code,
                                 struct rule_cache *cache, bool may_guess_fp,
                                 struct call_stack *stack)
{
    struct cursor cursor = {
        .snapshot = snapshot,
        .architecture = snapshot->architecture,
        .code = code,
        .registers = snapshot->registers,
        .may_guess_fp = may_guess_fp,
    };
    note_interruption(&cursor);
    call_stack_clear(stack);
    runtimes_begin(&cursor);
    stack->end = walk_frames(&cursor, cache, stack);
    note_highest_sp(&cursor, stack);
    return cursor;
}

void unwind(const struct snapshot *snapshot, const struct code *code, struct rule_cache *cache,
            struct call_stack *stack)
{
    struct cursor last = unwind_once(snapshot, code, cache, true, stack);
    if (last.guessed_fp &&
        frame_pointer_is_ambiguous(snapshot, code, last.guessed_fp, cursor_sp(&last),
                                   stack->addresses, stack->depth))
        unwind_once(snapshot, code, cache, false, stack);
}
