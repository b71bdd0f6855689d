#include "sampler/unwind/unwind.h"

#include "sampler/unwind/fallback.h"
#include "sampler/unwind/fiber_root.h"
#include "sampler/unwind/leaf_callers.h"
#include "sampler/unwind/runtimes/runtimes.h"

enum {
    CACHE_INDEX_BITS = 13,
    NEVER_MAPPED_BYTES = 4096, /* from address 0 */
};

struct rule_cache {
    struct cache_entry {
        uint64_t address;
        uint64_t generation;
        struct rule rule;
        bool ends_call;       /* the next address follows a call */
        bool is_usual_caller; /* it does, and the rule is simple or says that there is no caller */
    } entries[1 << CACHE_INDEX_BITS];
    struct leaf_cache *leaves; /* NULL until it is needed */
};

struct rule_cache *rule_cache_create(void)
{
    return g_new0(struct rule_cache, 1);
}

void rule_cache_destroy(struct rule_cache *cache)
{
    g_clear_pointer(&cache->leaves, leaf_cache_destroy);
    g_free(cache);
}

G_GNUC_NO_INLINE static void fill_entry(struct cache_entry *entry, const struct code *code,
                                        uint64_t address)
{
    struct rule rule = code->rule(code->context, address);
    bool ends_call = code->call_before(code->context, address + 1).kind != CALL_NONE;
    *entry = (struct cache_entry){address, code->generation, rule, ends_call,
                                  ends_call &&
                                      (rule.kind == RULE_SIMPLE || rule.kind == RULE_OUTERMOST)};
}

static inline struct cache_entry *entry_for(struct rule_cache *cache, uint64_t address)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    return &cache->entries[address * golden_ratio >> (64 - CACHE_INDEX_BITS)];
}

static inline bool holds(const struct cache_entry *entry, const struct code *code, uint64_t address)
{
    return entry->address == address && entry->generation == code->generation;
}

static inline const struct cache_entry *find_entry(struct rule_cache *cache,
                                                   const struct code *code, uint64_t address)
{
    struct cache_entry *entry = entry_for(cache, address);
    if (G_UNLIKELY(!holds(entry, code, address)))
        fill_entry(entry, code, address);
    return entry;
}

/* Returns the rule for a caller, or NULL if no function can return to that address. */
static const struct rule *find_caller_rule(struct rule_cache *cache, const struct code *code,
                                           uint64_t return_address)
{
    const struct cache_entry *entry = find_entry(cache, code, return_address - 1);
    if (G_LIKELY(entry->is_usual_caller))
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

static inline uint64_t slot_of_save(const struct cursor *cursor, const struct rule *rule,
                                    unsigned index, uint64_t cfa)
{
    return cfa + rule->saves[index].words_from_cfa * (int)cursor->architecture->word_bytes;
}

static inline uint64_t slot_of_return_address(const struct cursor *cursor, const struct rule *rule,
                                              uint64_t cfa)
{
    unsigned index = rule->save_count - 1;
    while (index > 0 && rule->saves[index].number != cursor->architecture->pc)
        index--;
    return slot_of_save(cursor, rule, index, cfa);
}

static inline void apply_simple(struct cursor *cursor, const struct rule *rule, uint64_t cfa)
{
    const struct architecture *architecture = cursor->architecture;
    struct registers *registers = &cursor->registers;
    uint64_t known =
        (registers->known & architecture->callee_saved) | REGISTER_BIT(architecture->sp);
    for (unsigned index = 0; index < rule->save_count; index++) {
        unsigned number = rule->saves[index].number;
        if (G_LIKELY(snapshot_read_word(cursor->snapshot, slot_of_save(cursor, rule, index, cfa),
                                        &registers->value[number])))
            known |= REGISTER_BIT(number);
        else
            known &= ~REGISTER_BIT(number);
    }
    registers->known = known;
    registers->value[architecture->pc] &= ~cursor->snapshot->signature_mask;
    registers->value[architecture->sp] = cfa;
    cursor->interrupted = false;
}

/* Takes the usual step, by a simple rule up the stack to an address that follows a call, and
 * returns the caller's rule. In any other case it changes nothing, and returns NULL; so too if
 * that rule is not cached yet. */
static inline const struct rule *step_as_usual(struct cursor *cursor, struct rule_cache *cache,
                                               const struct rule *rule)
{
    if (G_UNLIKELY(rule->kind != RULE_SIMPLE || rule->return_register ||
                   !cursor_knows(cursor, rule->cfa_register)))
        return NULL;
    uint64_t cfa = cursor->registers.value[rule->cfa_register] + rule->cfa_offset, pc;
    if (G_UNLIKELY(cfa <= cursor_sp(cursor) ||
                   !snapshot_read_return_address(cursor->snapshot,
                                                 slot_of_return_address(cursor, rule, cfa), &pc)))
        return NULL;
    const struct cache_entry *entry = entry_for(cache, pc - 1);
    if (G_UNLIKELY(!holds(entry, cursor->code, pc - 1) || !entry->is_usual_caller))
        return NULL;
    apply_simple(cursor, rule, cfa);
    return &entry->rule;
}

static enum stack_end step_simple(struct cursor *cursor, const struct rule *rule, uint64_t address)
{
    if (!cursor_knows(cursor, rule->cfa_register) &&
        !recover_register(cursor, rule->cfa_register, address))
        return STACK_UNKNOWN_REGISTER;
    uint64_t cfa = cursor->registers.value[rule->cfa_register] + rule->cfa_offset;
    bool follows_pointer = rule->cfa_register != cursor->architecture->sp;
    uint64_t pc = 0;
    enum stack_end failure = rule->return_register
                                 ? cursor_read_return_register(cursor, rule->return_register, &pc)
                                 : STEPPED;
    if (failure)
        return failure;
    if (!(rule->return_register && cursor_accept_frameless(cursor, cfa)) &&
        !cursor_accept_sp(cursor, cfa, follows_pointer))
        return STACK_BAD_FRAME;
    apply_simple(cursor, rule, cfa);
    if (rule->return_register)
        registers_set(&cursor->registers, cursor->architecture->pc, pc);
    if (cursor_knows(cursor, cursor->architecture->pc))
        return STEPPED;
    *cursor->missed = follows_pointer ? slot_of_return_address(cursor, rule, cfa) : 0;
    return STACK_COPY_ENDED;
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
    caller->value[architecture->pc] &= ~cursor->snapshot->signature_mask;
    return caller->known & REGISTER_BIT(architecture->pc) ? STEPPED : STACK_BAD_FRAME;
}

/* OCaml and others mark a switch of stacks as a signal frame, so that debuggers let the stack
 * pointer fall. A true one restores every register. */
static bool is_disguised_call(const struct cursor *cursor)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    uint64_t kept_by_calls = architecture->callee_saved | REGISTER_BIT(architecture->sp) |
                             REGISTER_BIT(architecture->pc);
    return !(cursor->registers.known & ~kept_by_calls) &&
           code->call_before(code->context, cursor_pc(cursor)).kind != CALL_NONE;
}

static enum stack_end step_general(struct cursor *cursor, const struct general_rule *rule,
                                   uint64_t address)
{
    uint64_t missed = 0;
    struct expression_context context = {cursor->snapshot, &cursor->registers, 0, &missed};
    enum stack_end failure = expression_evaluate(rule->cfa, &context, &context.cfa);
    if (failure == STACK_UNKNOWN_REGISTER && cursor_infer_frame_pointer(cursor, address))
        failure = expression_evaluate(rule->cfa, &context, &context.cfa);
    struct registers caller;
    failure = failure ?: restore_registers(cursor, rule, &context, &caller);
    if (failure) {
        *cursor->missed = missed;
        return failure;
    }
    /* An interrupted frame may hold its return address in a register, as vfork and longjmp do. */
    uint64_t sp = caller.value[cursor->architecture->sp] + cursor->interrupted;
    if (rule->signal_frame ? ++cursor->stack_switches > MAX_STACK_SWITCHES
                           : !cursor_accept_sp(cursor, sp, true))
        return STACK_BAD_FRAME;
    cursor->registers = caller;
    cursor->interrupted = false;
    if (rule->signal_frame && !is_disguised_call(cursor))
        note_interruption(cursor);
    return STEPPED;
}

static bool is_outermost(const struct cursor *cursor, const struct rule *rule)
{
    if (G_LIKELY(rule->kind != RULE_NONE))
        return rule->kind == RULE_OUTERMOST || rule->kind == RULE_COROUTINE_EXIT;
    return runtimes_find_outermost(cursor);
}

struct walk {
    struct cursor cursor;
    struct rule_cache *cache;
    struct call_stack *stack;
    bool is_at_root; /* of a fiber */
    /* How the stack would have ended without the first tentative step, if there was one. */
    unsigned sure_depth;
    enum stack_end sure_end;
    struct stack_link sure_link;
};

static void add_frame(struct call_stack *stack, const struct cursor *cursor, uint64_t address)
{
    stack->sps[stack->depth] = cursor_sp(cursor);
    stack->addresses[stack->depth++] = address;
}

/* Returns NULL if the cursor is at a return address that no function can return to. */
static const struct rule *find_rule(const struct cursor *cursor, struct rule_cache *cache)
{
    uint64_t pc = cursor_pc(cursor);
    return cursor->interrupted || cursor->was_jumped_from
               ? &find_entry(cache, cursor->code, pc - !cursor->interrupted)->rule
               : find_caller_rule(cache, cursor->code, pc);
}

/* For a caller that a table has given, although its address follows no call. */
static bool take_fiber_root(struct walk *walk, const struct cursor *caller, const struct rule *rule)
{
    enum fiber_root root = fiber_root_find(&walk->cursor, rule, caller);
    if (root == ROOT_NONE)
        return false;
    if (root == ROOT_STUB && walk->stack->depth < RECORD_MAX_STACK_DEPTH)
        add_frame(walk->stack, caller, cursor_pc(caller));
    walk->cursor = *caller;
    return walk->is_at_root = true;
}

static bool take_entry_stub(struct walk *walk, const struct rule *rule)
{
    return walk->is_at_root = fiber_root_is_entry_stub(&walk->cursor, rule);
}

static void note_missed_link(struct walk *walk, const struct cursor *frame, uint64_t missed)
{
    walk->stack->missed_link = missed ? stack_link_describe(frame->snapshot, &frame->registers,
                                                            !frame->interrupted, missed)
                                      : (struct stack_link){0};
}

static void note_tentative_step(struct walk *walk, enum stack_end end)
{
    if (walk->sure_depth)
        return;
    walk->sure_depth = walk->stack->depth;
    walk->sure_end = end;
    walk->sure_link = walk->stack->missed_link;
}

/* If the table's rule leads nowhere, the fallbacks get their turn. A register that is not known is
 * no fault of the rule, and a stop will give it. */
static enum stack_end step_by_table(struct walk *walk, const struct rule *rule, uint64_t address)
{
    struct cursor *cursor = &walk->cursor, caller = *cursor;
    enum stack_end failure = rule->kind == RULE_SIMPLE
                                 ? step_simple(&caller, rule, address)
                                 : step_general(&caller, rule->general, address);
    if (!failure && rule->kind == RULE_GENERAL &&
        runtimes_find_lost_caller(cursor, rule->general, &caller.registers))
        return STACK_BAD_FRAME;
    const struct rule *next = failure ? NULL : find_rule(&caller, walk->cache);
    bool is_unmapped = next && next->kind == RULE_UNMAPPED;
    if (next && (!is_unmapped || caller.interrupted)) {
        *cursor = caller;
        return STEPPED;
    }
    if (failure == STACK_UNKNOWN_REGISTER)
        return failure;
    note_missed_link(walk, cursor, *cursor->missed);
    if (!rule_is_signal_frame(rule) && fallback_step_despite_table(cursor, address)) {
        cursor->interrupted = false;
        note_tentative_step(walk, failure ?: STACK_BAD_FRAME);
        return STEPPED;
    }
    if ((!failure && take_fiber_root(walk, &caller, rule)) || take_entry_stub(walk, rule))
        return STEPPED;
    if (!walk->stack->missed_link.target)
        note_missed_link(walk, cursor, *cursor->missed);
    walk->stack->left_known_code |= is_unmapped;
    cursor->guessed_fp = caller.guessed_fp;
    cursor->registers = failure ? cursor->registers : caller.registers;
    return failure ?: STACK_BAD_FRAME;
}

/* For a call through a pointer that leads to no code. The callee has not begun, so the return
 * address is where the call has put it. But in a live process such an address may be in code that
 * is new. */
static enum stack_end step_out_of_bad_call(struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    if (!cursor->snapshot->knows_all_code && address >= NEVER_MAPPED_BYTES)
        return STACK_NO_RULE;
    struct rule entry = {RULE_SIMPLE, .cfa_register = architecture->sp,
                         .return_register = architecture->link_register};
    if (!architecture->link_register) {
        entry.cfa_offset = (int)architecture->word_bytes;
        entry.saves[0].number = architecture->pc;
        entry.saves[0].words_from_cfa = -1;
        entry.save_count = 1;
    }
    struct cursor caller = *cursor;
    if (step_simple(&caller, &entry, address) != STEPPED ||
        cursor->code->call_before(cursor->code->context, cursor_pc(&caller)).kind == CALL_NONE)
        return STACK_NO_RULE;
    *cursor = caller;
    return STEPPED;
}

static enum stack_end step_without_table(struct walk *walk, const struct rule *rule,
                                         uint64_t address)
{
    struct cursor *cursor = &walk->cursor;
    enum rule_kind kind = rule->kind;
    walk->stack->met_stack_switch |= kind == RULE_STACK_SWITCH;
    cursor->is_tentative = false;
    enum stack_end failure = kind == RULE_UNMAPPED ? step_out_of_bad_call(cursor, address)
                                                   : fallback_step(cursor, kind, address);
    if (failure && take_entry_stub(walk, rule))
        return STEPPED;
    if (failure) {
        note_missed_link(walk, cursor, *cursor->missed);
        return failure;
    }
    if (cursor->is_tentative)
        note_tentative_step(walk, STACK_NO_RULE);
    cursor->interrupted = false;
    if (kind == RULE_INJECTED)
        note_interruption(cursor);
    return STEPPED;
}

G_GNUC_NO_INLINE static enum stack_end step_with_care(struct walk *walk, struct rule rule,
                                                      uint64_t address)
{
    walk->cursor.was_jumped_from = false;
    *walk->cursor.missed = 0;
    enum stack_end failure = rule.kind == RULE_SIMPLE || rule.kind == RULE_GENERAL
                                 ? step_by_table(walk, &rule, address)
                                 : step_without_table(walk, &rule, address);
    if (!failure)
        walk->stack->missed_link = (struct stack_link){0};
    return failure;
}

static enum stack_end walk_frames(struct walk *walk)
{
    struct cursor *cursor = &walk->cursor;
    struct call_stack *stack = walk->stack;
    for (const struct rule *rule; (rule = find_rule(cursor, walk->cache));) {
        stack->left_known_code |= rule->kind == RULE_UNMAPPED;
        if (rule->kind == RULE_UNMAPPED && !cursor->interrupted)
            break;
        uint64_t address = 0;
        for (const struct rule *next = rule; next;
             next = step_as_usual(cursor, walk->cache, rule)) {
            if (G_UNLIKELY(stack->depth == RECORD_MAX_STACK_DEPTH))
                return STACK_TOO_DEEP;
            rule = next;
            address = cursor_pc(cursor) - !cursor->interrupted;
            add_frame(stack, cursor, address);
        }
        if (rule_is_trampoline(rule))
            stack->addresses[stack->depth - 1] = cursor_pc(cursor);
        if (is_outermost(cursor, rule))
            return STACK_WHOLE;
        enum stack_end failure = step_with_care(walk, *rule, address);
        if (failure || walk->is_at_root)
            return failure;
    }
    return STACK_BAD_FRAME;
}

/* Unless the walk has turned downwards, a range's highest frame is its last. */
static void note_highest_sps(const struct cursor *cursor, struct call_stack *stack)
{
    const struct memory_range *ranges = cursor->snapshot->ranges;
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES && ranges[index].length; index++) {
        uint64_t highest = 0, sp = cursor_sp(cursor);
        for (unsigned frame = stack->depth;; sp = stack->sps[--frame]) {
            if (sp - ranges[index].address <= ranges[index].length)
                highest = MAX(highest, sp);
            if (frame == 0 || (highest && !cursor->stack_switches))
                break;
        }
        stack->highest_sp[index] = highest;
    }
}

/* Takes back the frames from a tentative step on. If a better sample might get further, the reason
 * for the end stays, so that it is asked for. */
static void cut_tentative_frames(const struct walk *walk)
{
    struct call_stack *stack = walk->stack;
    if (!walk->sure_depth || stack->end == STACK_WHOLE || stack->end == STACK_TOO_DEEP)
        return;
    stack->depth = walk->sure_depth;
    if (stack->end == STACK_COPY_ENDED || stack->end == STACK_UNKNOWN_REGISTER)
        return;
    stack->end = walk->sure_end;
    stack->missed_link = walk->sure_link;
}

/* Returns false if the stack rests on a guess of a frame pointer that has proved ambiguous. */
static bool unwind_once(const struct snapshot *snapshot, const struct code *code,
                        struct rule_cache *cache, bool may_guess_fp, struct call_stack *stack)
{
    uint64_t missed = 0;
    struct walk walk = {
        .cursor = {snapshot, snapshot->architecture, code, snapshot->registers,
                   .may_guess_fp = may_guess_fp, .missed = &missed},
        .cache = cache,
        .stack = stack,
    };
    struct cursor *cursor = &walk.cursor;
    note_interruption(cursor);
    call_stack_clear(stack);
    runtimes_begin(cursor);
    stack->end = walk_frames(&walk);
    note_highest_sps(cursor, stack);
    if (cursor->guessed_fp &&
        frame_pointer_is_ambiguous(snapshot, code, cursor->guessed_fp, cursor_sp(cursor),
                                   stack->addresses, stack->depth))
        return false;
    cut_tentative_frames(&walk);
    return true;
}

static void unwind_as_given(const struct snapshot *snapshot, const struct code *code,
                            struct rule_cache *cache, struct call_stack *stack)
{
    if (!unwind_once(snapshot, code, cache, true, stack))
        unwind_once(snapshot, code, cache, false, stack);
}

static void unwind_with_link(const struct snapshot *snapshot, const struct code *code,
                             struct rule_cache *cache, uint64_t link, struct call_stack *stack)
{
    struct snapshot completed = *snapshot;
    registers_set(&completed.registers, snapshot->architecture->link_register, link);
    unwind_as_given(&completed, code, cache, stack);
}

/* A wrong caller's frame has another size, or lies in stale bytes, and so leads to no outermost
 * frame. If the copy ends first, a longer one is asked for, and decides. */
static bool bears_out(const struct call_stack *stack, const struct leaf_caller *caller)
{
    return (stack->end == STACK_WHOLE || stack->end == STACK_TOO_DEEP ||
            stack->end == STACK_COPY_ENDED) &&
           stack->depth > 2 &&
           (!caller->own_return_address || stack->addresses[2] + 1 == caller->own_return_address) &&
           (!caller->depth || (stack->depth == caller->depth && stack->end == STACK_WHOLE));
}

/* Returns how many different functions the stack bears out, up to 2, and gives the first. */
static unsigned try_callers(const struct snapshot *snapshot, const struct code *code,
                            struct rule_cache *cache, struct leaf_callers callers,
                            struct call_stack *stack, struct leaf_caller *found)
{
    unsigned count = 0;
    for (const struct leaf_caller *caller = callers.all;
         caller < callers.all + callers.count && count < 2; caller++) {
        if (count && caller->entry == found->entry)
            continue;
        unwind_with_link(snapshot, code, cache, caller->link, stack);
        if (bears_out(stack, caller) && count++ == 0)
            *found = *caller;
    }
    return count;
}

/* For a sleeper in a leaf. Unless just one caller fits, the stack stays cut after the leaf. If that
 * one calls the leaf in several places, its frame gets the address of its entry. */
static void unwind_without_link(const struct snapshot *snapshot, const struct code *code,
                                struct rule_cache *cache, struct call_stack *stack)
{
    struct leaf_cache *leaves = cache->leaves = cache->leaves ?: leaf_cache_create();
    struct leaf_caller caller;
    unsigned count = try_callers(snapshot, code, cache,
                                 leaf_callers_on_stack(snapshot, code, leaves), stack, &caller);
    if (count == 0)
        count = try_callers(snapshot, code, cache, leaf_callers_at_start(snapshot, code, leaves),
                            stack, &caller);
    if (count != 1) {
        unwind_as_given(snapshot, code, cache, stack);
        return;
    }
    unwind_with_link(snapshot, code, cache, caller.link, stack);
    if (caller.has_several_calls)
        stack->addresses[1] = caller.entry;
    if (stack->end == STACK_COPY_ENDED)
        stack->depth = 1;
}

void unwind(const struct snapshot *snapshot, const struct code *code, struct rule_cache *cache,
            struct call_stack *stack)
{
    unwind_as_given(snapshot, code, cache, stack);
    unsigned link = snapshot->architecture->link_register;
    if (link && stack->end == STACK_UNKNOWN_REGISTER && stack->depth == 1 &&
        !(snapshot->registers.known & REGISTER_BIT(link)))
        unwind_without_link(snapshot, code, cache, stack);
}
