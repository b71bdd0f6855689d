#include "sampler/unwind/untabled.h"

enum {
    MAX_SEARCHED_FRAME_BYTES = 64 << 10
};

/* Whether to believe a word that was found where a return address belongs. */
typedef bool return_check(const struct code *code, uint64_t address);

static bool is_code(const struct code *code, uint64_t address)
{
    return code->rule(code->context, address).kind != RULE_UNMAPPED;
}

static enum stack_end apply_traced(struct cursor *cursor, const struct traced_frame *frame,
                                   uint64_t lowest_sp, return_check *believes)
{
    const struct architecture *architecture = cursor->architecture;
    if (!cursor_knows(cursor, frame->base_register))
        return STACK_UNKNOWN_REGISTER;
    uint64_t anchor = cursor->registers.value[frame->base_register] + frame->base_offset, word = 0;
    if (frame->base_is_saved && !snapshot_read_word(cursor->snapshot, anchor, &word))
        return STACK_COPY_ENDED;
    uint64_t base = frame->base_is_saved ? word + frame->base_adjustment : anchor;
    if (base <= lowest_sp)
        return STACK_NO_RULE;
    if (!snapshot_read_word(cursor->snapshot, base - architecture->word_bytes, &word))
        return STACK_COPY_ENDED;
    if (!believes(cursor->code, word))
        return STACK_NO_RULE;
    uint64_t sp = cursor->registers.value[architecture->sp];
    cursor->registers.known &= frame->kept & architecture->callee_saved;
    registers_set(&cursor->registers, architecture->pc, word);
    registers_set(&cursor->registers, architecture->sp, base);
    for (unsigned number = 0; number < architecture->register_count; number++) {
        uint64_t slot = (frame->saved_from_word & REGISTER_BIT(number) ? anchor : base) +
                        frame->saved_at[number];
        /* One path was traced. A register that it kept may have changed in a loop's later rounds.
         */
        if (frame->saved_at[number] && (architecture->callee_saved & REGISTER_BIT(number)) &&
            (slot >= sp || !cursor_knows(cursor, number)) &&
            snapshot_read_word(cursor->snapshot, slot, &word))
            registers_set(&cursor->registers, number, word);
    }
    return STEPPED;
}

static bool trace(const struct cursor *cursor, struct traced_frame *frame)
{
    uint64_t pc = cursor->registers.value[cursor->architecture->pc];
    return cursor->code->trace &&
           cursor->code->trace(cursor->code->context, pc, !cursor->interrupted, frame);
}

static enum stack_end step_by_frame(struct cursor *cursor, const struct traced_frame *frame,
                                    uint64_t address, return_check *believes)
{
    unsigned fp = cursor->architecture->fp;
    uint64_t sp = cursor->registers.value[cursor->architecture->sp];
    struct cursor trial = *cursor;
    if (frame->shape.exact && !cursor_knows(cursor, fp))
        registers_set(&trial.registers, fp, sp + frame->shape.bytes);
    else if (frame->base_register == fp)
        cursor_infer_frame_pointer(&trial, address);
    enum stack_end failure = apply_traced(&trial, frame, sp, believes);
    if (!failure)
        *cursor = trial;
    return failure;
}

static enum stack_end step_traced(struct cursor *cursor, uint64_t address, return_check *believes)
{
    struct traced_frame frame;
    return trace(cursor, &frame) ? step_by_frame(cursor, &frame, address, believes) : STACK_NO_RULE;
}

static bool holds_return_address(const struct cursor *cursor, uint64_t low, uint64_t high,
                                 return_check *suspects)
{
    for (uint64_t word; low < high; low += cursor->architecture->word_bytes)
        if (!snapshot_read_word(cursor->snapshot, low, &word) || suspects(cursor->code, word))
            return true;
    return false;
}

/* A function that has not set the frame pointer still holds its caller's, and following that would
 * skip the caller. Its own return address then lies below the frame pointer. */
static enum stack_end step_frame_pointer(struct cursor *cursor, uint64_t address,
                                         return_check *believes, return_check *suspects)
{
    const struct architecture *architecture = cursor->architecture;
    int word_bytes = (int)architecture->word_bytes;
    if (!cursor_knows(cursor, architecture->fp) && !cursor_infer_frame_pointer(cursor, address))
        return STACK_UNKNOWN_REGISTER;
    uint64_t fp = cursor->registers.value[architecture->fp], word;
    uint64_t sp = cursor->registers.value[architecture->sp];
    if (fp - sp > MAX_SEARCHED_FRAME_BYTES || fp % word_bytes != 0)
        return STACK_NO_RULE;
    if (!snapshot_read_word(cursor->snapshot, fp, &word))
        return STACK_COPY_ENDED;
    if (holds_return_address(cursor, sp, fp, suspects))
        return STACK_NO_RULE;
    struct traced_frame frame = {.base_register = architecture->fp, .base_offset = 2 * word_bytes};
    frame.saved_at[architecture->fp] = -2 * word_bytes;
    return apply_traced(cursor, &frame, sp, believes);
}

/* An interpreter such as HotSpot's pushes a return address of its choice, and jumps. */
static bool may_be_returned_to(const struct code *code, uint64_t address)
{
    return code->rule(code->context, address - 1).kind == RULE_GENERATED ||
           code_can_be_returned_to(code, address);
}

/* Whether the frame pointer leads up the stack to one more return address. */
static bool continues_chain(const struct cursor *cursor)
{
    const struct architecture *architecture = cursor->architecture;
    uint64_t fp = cursor->registers.value[architecture->fp], word;
    return cursor_knows(cursor, architecture->fp) && fp % architecture->word_bytes == 0 &&
           fp - cursor->registers.value[architecture->sp] <= MAX_SEARCHED_FRAME_BYTES &&
           snapshot_read_word(cursor->snapshot, fp + architecture->word_bytes, &word) &&
           may_be_returned_to(cursor->code, word);
}

/* Where no call vouches for the return address, the next link of the chain must. */
static enum stack_end adopt(struct cursor *cursor, const struct cursor *caller, bool by_chain)
{
    uint64_t pc = caller->registers.value[caller->architecture->pc];
    bool jumped = !code_can_be_returned_to(caller->code, pc);
    if (jumped && !continues_chain(caller))
        return STACK_NO_RULE;
    *cursor = *caller;
    cursor->was_jumped_from = jumped;
    cursor->chained_sp = by_chain ? caller->registers.value[caller->architecture->sp] : 0;
    return STEPPED;
}

static enum stack_end step_chain(struct cursor *cursor, uint64_t address, return_check *suspects)
{
    struct cursor caller = *cursor;
    return step_frame_pointer(&caller, address, may_be_returned_to, suspects)
               ?: adopt(cursor, &caller, true);
}

/* Generated code may put arguments between its caller's frame and its own return address, so the
 * chain does not tell where the caller's stack pointer was. */
static bool rests_on_guess(const struct cursor *cursor, const struct traced_frame *frame)
{
    const struct architecture *architecture = cursor->architecture;
    const uint64_t *value = cursor->registers.value;
    return value[architecture->sp] == cursor->chained_sp &&
           frame->base_register == architecture->sp &&
           value[architecture->sp] + frame->base_offset !=
               value[architecture->fp] + 2 * (uint64_t)architecture->word_bytes;
}

/* What is traced in generated code cannot be kept, so the cheaper way goes first. A frame may hold
 * pointers to code as data. They are taken for that only during a call, and if the instructions
 * show nothing. */
static enum stack_end step_generated(struct cursor *cursor, uint64_t address)
{
    enum stack_end first = step_chain(cursor, address, may_be_returned_to);
    if (first == STEPPED)
        return first;
    struct traced_frame frame;
    struct cursor caller = *cursor;
    enum stack_end second = STACK_NO_RULE;
    bool traced = trace(cursor, &frame);
    if (!traced && !cursor->interrupted)
        second = step_chain(cursor, address, code_can_be_returned_to);
    else if (traced && !rests_on_guess(cursor, &frame))
        second = step_by_frame(&caller, &frame, address, may_be_returned_to)
                     ?: adopt(cursor, &caller, frame.base_register == cursor->architecture->fp);
    return second == STACK_NO_RULE ? first : second;
}

enum stack_end untabled_step(struct cursor *cursor, enum rule_kind kind, uint64_t address)
{
    if (kind == RULE_GENERATED)
        return step_generated(cursor, address);
    if (kind == RULE_INJECTED)
        return step_traced(cursor, address, is_code);
    enum stack_end first = step_traced(cursor, address, code_can_be_returned_to);
    if (first == STEPPED || first == STACK_COPY_ENDED)
        return first;
    enum stack_end second =
        step_frame_pointer(cursor, address, code_can_be_returned_to, code_can_be_returned_to);
    return second == STACK_NO_RULE ? first : second;
}

/* Whether the function that a return address lies in keeps that much below its frame pointer. */
static bool has_frame_of(const struct cursor *cursor, uint64_t return_address, int bytes)
{
    const struct code *code = cursor->code;
    int whole_bytes = bytes + 2 * (int)cursor->architecture->word_bytes;
    struct rule rule = code->rule(code->context, return_address - 1);
    if (rule.kind != RULE_NONE)
        return rule.kind == RULE_SIMPLE && rule.base_offset == whole_bytes;
    struct traced_frame frame;
    if (!code->trace || !code->trace(code->context, return_address, true, &frame))
        return false;
    return frame.base_register == cursor->architecture->sp
               ? frame.base_offset == whole_bytes
               : frame.shape.exact && frame.shape.bytes == (uint64_t)bytes;
}

/* The frame pointer is still the caller's. Below it lies the address after a call to the function,
 * at just the distance that the table, or the code, gives for that address. */
static enum stack_end step_to_frame_owner(struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    uint64_t entry = code->frame(code->context, address).entry, word;
    uint64_t fp = cursor->registers.value[architecture->fp];
    int word_bytes = (int)architecture->word_bytes;
    for (int below = 0; below < MAX_SEARCHED_FRAME_BYTES; below += word_bytes) {
        if (!snapshot_read_word(cursor->snapshot, fp - below - word_bytes, &word))
            break;
        struct call_site call = code->call_before(code->context, word);
        if (call.kind != CALL_DIRECT || call.target != entry || !has_frame_of(cursor, word, below))
            continue;
        struct traced_frame frame = {.base_register = architecture->fp,
                                     .base_offset = -below,
                                     .kept = REGISTER_BIT(architecture->fp)};
        return apply_traced(cursor, &frame, 0, code_can_be_returned_to);
    }
    return STACK_NO_RULE;
}

enum stack_end untabled_step_across(struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    if (++cursor->stack_switches > MAX_STACK_SWITCHES)
        return STACK_BAD_FRAME;
    struct traced_frame frame;
    if (trace(cursor, &frame) &&
        apply_traced(cursor, &frame, 0, code_can_be_returned_to) == STEPPED)
        return STEPPED;
    return cursor_knows(cursor, architecture->fp) ? step_to_frame_owner(cursor, address)
                                                  : STACK_UNKNOWN_REGISTER;
}
