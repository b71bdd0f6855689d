#include "sampler/unwind/fallback.h"

#include "sampler/unwind/runtimes/runtimes.h"

enum {
    MAX_SEARCHED_FRAME_BYTES = 64 << 10,
    MAX_HOST_FRAME_BYTES = 32 << 10,
    MAX_GUEST_FRAME_BYTES = 256, /* that code which was jumped to may add to its host's frame */
};

/* Judges whether a word on the stack can be a return address. */
typedef bool return_check(const struct code *code, uint64_t address);

static bool is_code(const struct code *code, uint64_t address)
{
    return code->rule(code->context, address).kind != RULE_UNMAPPED;
}

static enum stack_end read_return_address(struct cursor *cursor, const struct frame_layout *frame,
                                          uint64_t slot, bool follows_pointer, uint64_t *address)
{
    if (frame->return_register)
        return cursor_read_return_register(cursor, frame->return_register, address);
    if (snapshot_read_return_address(cursor->snapshot, slot, address))
        return STEPPED;
    *cursor->missed = follows_pointer ? slot : 0;
    return STACK_COPY_ENDED;
}

static uint64_t slot_of(const struct frame_layout *frame, unsigned number, uint64_t anchor,
                        uint64_t cfa)
{
    return (frame->saved_from_word & REGISTER_BIT(number) ? anchor : cfa) + frame->saved_at[number];
}

static enum stack_end apply_layout(struct cursor *cursor, const struct frame_layout *frame,
                                   return_check *accepts)
{
    const struct architecture *architecture = cursor->architecture;
    if (!cursor_knows(cursor, frame->cfa_register))
        return STACK_UNKNOWN_REGISTER;
    uint64_t anchor = cursor->registers.value[frame->cfa_register] + frame->cfa_offset, word = 0;
    if (frame->cfa_is_saved && !snapshot_read_word(cursor->snapshot, anchor, &word))
        return STACK_COPY_ENDED;
    uint64_t cfa = frame->cfa_is_saved ? word + frame->cfa_adjustment : anchor;
    bool follows_pointer = frame->cfa_is_saved || frame->cfa_register != architecture->sp;
    if (!(frame->return_register && cursor_accept_frameless(cursor, cfa)) &&
        !cursor_accept_sp(cursor, cfa, follows_pointer))
        return STACK_NO_RULE;
    enum stack_end failure = read_return_address(
        cursor, frame, slot_of(frame, architecture->pc, anchor, cfa), follows_pointer, &word);
    if (failure)
        return failure == STACK_BAD_FRAME ? STACK_NO_RULE : failure;
    if (!accepts(cursor->code, word))
        return STACK_NO_RULE;
    uint64_t sp = cursor_sp(cursor);
    cursor->registers.known &= frame->kept & architecture->callee_saved;
    registers_set(&cursor->registers, architecture->pc, word);
    registers_set(&cursor->registers, architecture->sp, cfa);
    for (unsigned number = 0; number < architecture->register_count; number++) {
        uint64_t slot = slot_of(frame, number, anchor, cfa);
        /* The analysis followed only one path. A register that this path left unchanged may have
         * changed in a later round of a loop, so a saved copy is preferred. */
        if (frame->saved_at[number] && (architecture->callee_saved & REGISTER_BIT(number)) &&
            (slot >= sp || cfa < sp || !cursor_knows(cursor, number)) &&
            snapshot_read_word(cursor->snapshot, slot, &word))
            registers_set(&cursor->registers, number, word);
    }
    return STEPPED;
}

static bool analyze(const struct cursor *cursor, struct frame_layout *frame)
{
    return cursor->code->analyze(cursor->code->context, cursor_pc(cursor), !cursor->interrupted,
                                 frame);
}

static enum stack_end step_by_layout(struct cursor *cursor, const struct frame_layout *frame,
                                     uint64_t address, return_check *accepts)
{
    unsigned fp = cursor->architecture->fp;
    uint64_t sp = cursor_sp(cursor);
    struct cursor trial = *cursor;
    if (frame->size.exact && !cursor_knows(cursor, fp))
        registers_set(&trial.registers, fp, sp + frame->size.bytes);
    else if (frame->cfa_register == fp)
        cursor_infer_frame_pointer(&trial, address);
    enum stack_end failure = apply_layout(&trial, frame, accepts);
    if (!failure)
        *cursor = trial;
    return failure;
}

static enum stack_end step_by_analysis(struct cursor *cursor, uint64_t address,
                                       return_check *accepts)
{
    struct frame_layout frame;
    return analyze(cursor, &frame) ? step_by_layout(cursor, &frame, address, accepts)
                                   : STACK_NO_RULE;
}

static bool holds_return_address(const struct cursor *cursor, uint64_t low, uint64_t high,
                                 return_check *is_suspect)
{
    for (uint64_t word; low < high; low += cursor->architecture->word_bytes)
        if (!snapshot_read_return_address(cursor->snapshot, low, &word) ||
            is_suspect(cursor->code, word))
            return true;
    return false;
}

/* The layout of a frame that was entered as usual, and whose CFA is this far above the value of the
 * frame pointer. */
static struct frame_layout layout_from_fp(const struct architecture *architecture, int cfa_offset)
{
    struct frame_layout frame = {.cfa_register = architecture->fp, .cfa_offset = cfa_offset};
    frame.saved_at[architecture->pc] = architecture->fp_to_return_address - architecture->fp_to_cfa;
    return frame;
}

static struct frame_layout framed_layout(const struct architecture *architecture)
{
    struct frame_layout frame = layout_from_fp(architecture, architecture->fp_to_cfa);
    frame.saved_at[architecture->fp] = -architecture->fp_to_cfa;
    return frame;
}

/* A function that has saved no frame record yet, or has popped it, has its return address in the
 * link register. One that has a record has the same address in that, or else one of its own calls
 * has overwritten the register. */
static enum stack_end check_link_register(const struct cursor *cursor, uint64_t address,
                                          return_check *is_suspect)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    uint64_t link, saved = 0;
    if (!architecture->link_register || !cursor->interrupted)
        return STEPPED;
    enum stack_end failure =
        cursor_read_return_register(cursor, architecture->link_register, &link);
    if (failure)
        return failure;
    snapshot_read_return_address(cursor->snapshot,
                                 cursor_fp(cursor) + architecture->fp_to_return_address, &saved);
    if (link == saved || !is_suspect(code, link))
        return STEPPED;
    uint64_t entry = code->frame(code->context, address).entry;
    return entry && code->frame(code->context, link - 1).entry == entry ? STEPPED : STACK_NO_RULE;
}

/* With a link register, a frame record may lie anywhere in its frame, so it gives only the least
 * that the caller's stack pointer can be. The caller's own record and code give the true one. If
 * they do not, and its table counts from the stack pointer, the step is tentative. */
static void settle_sp(struct cursor *caller)
{
    const struct architecture *architecture = caller->architecture;
    const struct code *code = caller->code;
    if (!architecture->link_register)
        return;
    uint64_t address = cursor_pc(caller) - 1;
    struct frame_size size = code->frame(code->context, address).size;
    uint64_t sp = cursor_fp(caller) - size.bytes;
    if (size.exact && cursor_knows(caller, architecture->fp) && sp >= cursor_sp(caller)) {
        registers_set(&caller->registers, architecture->sp, sp);
        return;
    }
    struct rule rule = code->rule(code->context, address);
    caller->is_tentative |= rule.kind == RULE_GENERAL || rule.kind == RULE_NONE ||
                            (rule.kind == RULE_SIMPLE && rule.cfa_register == architecture->sp);
}

/* A function that has not set the frame pointer still holds its caller's, and following that would
 * skip the caller. In that case its own return address lies below the frame pointer, so the step
 * fails if a word there looks like one. */
static enum stack_end step_by_frame_pointer(struct cursor *cursor, uint64_t address,
                                            return_check *accepts, return_check *is_suspect)
{
    const struct architecture *architecture = cursor->architecture;
    if (!cursor_knows(cursor, architecture->fp) && !cursor_infer_frame_pointer(cursor, address))
        return STACK_UNKNOWN_REGISTER;
    uint64_t fp = cursor_fp(cursor), sp = cursor_sp(cursor), word;
    if (fp - sp > MAX_SEARCHED_FRAME_BYTES || fp % architecture->word_bytes != 0)
        return STACK_NO_RULE;
    if (!snapshot_read_word(cursor->snapshot, fp, &word))
        return STACK_COPY_ENDED;
    if (holds_return_address(cursor, sp, fp, is_suspect))
        return STACK_NO_RULE;
    struct frame_layout frame = framed_layout(architecture);
    enum stack_end failure =
        check_link_register(cursor, address, is_suspect) ?: apply_layout(cursor, &frame, accepts);
    if (!failure)
        settle_sp(cursor);
    return failure;
}

/* Generated code, such as HotSpot's interpreter, may set up any return address and then jump. */
static bool may_be_returned_to(const struct code *code, uint64_t address)
{
    return code->rule(code->context, address - 1).kind == RULE_GENERATED ||
           code_can_be_returned_to(code, address);
}

/* Whether the frame pointer leads up the stack to one more return address. */
static bool continues_chain(const struct cursor *cursor)
{
    const struct architecture *architecture = cursor->architecture;
    uint64_t fp = cursor_fp(cursor), word;
    return cursor_knows(cursor, architecture->fp) && fp % architecture->word_bytes == 0 &&
           fp - cursor_sp(cursor) <= MAX_SEARCHED_FRAME_BYTES &&
           snapshot_read_return_address(cursor->snapshot, fp + architecture->fp_to_return_address,
                                        &word) &&
           may_be_returned_to(cursor->code, word);
}

/* A return address that follows no call is accepted only if the frame pointers lead on from it. */
static enum stack_end accept_caller(struct cursor *cursor, const struct cursor *caller,
                                    bool by_chain)
{
    bool jumped = !code_can_be_returned_to(caller->code, cursor_pc(caller));
    if (jumped && !continues_chain(caller))
        return STACK_NO_RULE;
    uint64_t callee_pc = cursor_pc(cursor);
    *cursor = *caller;
    cursor->was_jumped_from = jumped;
    cursor->chained_pc = callee_pc;
    cursor->chained_in_call = !cursor->interrupted;
    cursor->chained_sp = by_chain ? cursor_sp(caller) : 0;
    return STEPPED;
}

static enum stack_end step_along_chain(struct cursor *cursor, uint64_t address,
                                       return_check *is_suspect)
{
    struct cursor caller = *cursor;
    return step_by_frame_pointer(&caller, address, may_be_returned_to, is_suspect)
               ?: accept_caller(cursor, &caller, true);
}

static bool callee_returns_at_cfa(const struct cursor *cursor)
{
    const struct code *code = cursor->code;
    struct frame_layout callee;
    return code->analyze(code->context, cursor->chained_pc, cursor->chained_in_call, &callee) &&
           callee.returns_at_cfa;
}

/* Generated code may put arguments between its caller's frame and its own return address. So a
 * stack pointer that came from a frame pointer may be wrong. This tells whether the layout counts
 * from such a stack pointer, and neither the frame pointer nor the callee's code confirms it. */
static bool depends_on_chained_sp(const struct cursor *cursor, const struct frame_layout *frame)
{
    const struct architecture *architecture = cursor->architecture;
    return cursor_sp(cursor) == cursor->chained_sp && frame->cfa_register == architecture->sp &&
           cursor_sp(cursor) + frame->cfa_offset != cursor_fp(cursor) + architecture->fp_to_cfa &&
           !callee_returns_at_cfa(cursor);
}

/* The analysis of generated code cannot be cached, so the frame pointer is tried first. That fails
 * if the frame holds a pointer to generated code, which might be a return address. Such a pointer
 * is taken for data only if the frame is in a call and the analysis finds nothing. */
static enum stack_end step_generated(struct cursor *cursor, uint64_t address)
{
    enum stack_end first = step_along_chain(cursor, address, may_be_returned_to);
    if (first == STEPPED)
        return first;
    struct frame_layout frame;
    struct cursor caller = *cursor;
    enum stack_end second = STACK_NO_RULE;
    bool analyzed = analyze(cursor, &frame);
    bool is_sure = analyzed && !frame.entry_is_inferred;
    if (analyzed && !depends_on_chained_sp(cursor, &frame))
        second =
            step_by_layout(&caller, &frame, address,
                           is_sure ? may_be_returned_to : code_can_be_returned_to)
                ?: accept_caller(cursor, &caller, frame.cfa_register == cursor->architecture->fp);
    if (second != STEPPED && !is_sure && !cursor->interrupted)
        second = step_along_chain(cursor, address, code_can_be_returned_to);
    return second == STACK_NO_RULE ? first : second;
}

static enum stack_end step_in_file(struct cursor *cursor, uint64_t address)
{
    enum stack_end first = step_by_analysis(cursor, address, code_can_be_returned_to);
    if (first == STEPPED || first == STACK_COPY_ENDED)
        return first;
    enum stack_end second =
        step_by_frame_pointer(cursor, address, code_can_be_returned_to, code_can_be_returned_to);
    return second == STACK_NO_RULE ? first : second;
}

/* Whether the function that a return address lies in has this many bytes below its frame pointer.
 */
static bool has_frame_size(const struct cursor *cursor, uint64_t return_address, int bytes)
{
    const struct code *code = cursor->code;
    int whole_bytes = bytes + cursor->architecture->fp_to_cfa;
    struct rule rule = code->rule(code->context, return_address - 1);
    if (rule.kind != RULE_NONE)
        return rule.kind == RULE_SIMPLE && rule.cfa_offset == whole_bytes;
    struct frame_layout frame;
    if (!code->analyze(code->context, return_address, true, &frame))
        return false;
    return frame.cfa_register == cursor->architecture->sp
               ? frame.cfa_offset == whole_bytes
               : frame.size.exact && frame.size.bytes == (uint64_t)bytes;
}

/* For a function that has switched stacks, but still holds its caller's frame pointer. This
 * searches below that for a return address that follows a call to the function, and that lies at
 * the very distance which the caller's table or code gives as the size of its frame. */
static enum stack_end step_by_callers_frame_pointer(struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    uint64_t entry = code->frame(code->context, address).entry, word;
    struct frame_layout frame = layout_from_fp(architecture, 0);
    frame.kept = REGISTER_BIT(architecture->fp);
    uint64_t first_slot = cursor_fp(cursor) + frame.saved_at[architecture->pc];
    for (int below = 0; below < MAX_SEARCHED_FRAME_BYTES; below += (int)architecture->word_bytes) {
        if (!snapshot_read_return_address(cursor->snapshot, first_slot - below, &word))
            break;
        struct call_site call = code->call_before(code->context, word);
        if (call.kind != CALL_DIRECT || call.target != entry ||
            !has_frame_size(cursor, word, below))
            continue;
        frame.cfa_offset = -below;
        return apply_layout(cursor, &frame, code_can_be_returned_to);
    }
    return STACK_NO_RULE;
}

static enum stack_end step_to_other_stack(struct cursor *cursor, uint64_t address)
{
    struct frame_layout frame;
    if (analyze(cursor, &frame) && apply_layout(cursor, &frame, code_can_be_returned_to) == STEPPED)
        return STEPPED;
    if (!cursor_knows(cursor, cursor->architecture->fp))
        return STACK_UNKNOWN_REGISTER;
    *cursor->missed = cursor_fp(cursor);
    return step_by_callers_frame_pointer(cursor, address);
}

/* A host is a function that makes a frame and then jumps to other code, which runs in that frame,
 * as GHC's StgRun does. Its return address lies as far up the stack as its instructions say. This
 * tells whether the slot holds one, and moves the stack pointer to where the host left it. */
static bool enter_host_frame(struct cursor *cursor, uint64_t slot, uint64_t word,
                             struct frame_layout *frame)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    enum rule_kind kind = code->rule(code->context, word - 1).kind;
    if (kind == RULE_UNMAPPED || kind == RULE_GENERATED)
        return false;
    struct call_site call = code->call_before(code->context, word);
    if (call.kind != CALL_DIRECT || !code->analyze_host(code->context, call.target, frame))
        return false;
    uint64_t sp = cursor_sp(cursor);
    uint64_t host_sp = slot - frame->saved_at[architecture->pc] - frame->cfa_offset;
    if (host_sp - sp > MAX_GUEST_FRAME_BYTES ||
        holds_return_address(cursor, sp, host_sp, may_be_returned_to))
        return false;
    registers_set(&cursor->registers, architecture->sp, host_sp);
    return true;
}

/* For code that was not called, but jumped to. */
static bool step_out_of_host(struct cursor *cursor)
{
    struct cursor host = *cursor;
    struct frame_layout frame;
    bool found = runtimes_find_host(&host, &frame);
    uint64_t sp = cursor_sp(cursor), word;
    for (uint64_t slot = sp; !found && slot - sp < MAX_HOST_FRAME_BYTES &&
                             snapshot_read_return_address(cursor->snapshot, slot, &word);
         slot += cursor->architecture->word_bytes)
        found = enter_host_frame(&host, slot, word, &frame);
    if (!found || apply_layout(&host, &frame, code_can_be_returned_to) != STEPPED)
        return false;
    *cursor = host;
    cursor->is_tentative = true;
    return true;
}

enum stack_end fallback_step(struct cursor *cursor, enum rule_kind kind, uint64_t address)
{
    enum stack_end end;
    if ((kind == RULE_STACK_SWITCH || kind == RULE_INJECTED) &&
        runtimes_step(cursor, address, &end))
        return end;
    if (kind == RULE_STACK_SWITCH)
        return step_to_other_stack(cursor, address);
    if (kind == RULE_INJECTED)
        return step_by_analysis(cursor, address, is_code);
    enum stack_end failure =
        kind == RULE_GENERATED ? step_generated(cursor, address) : step_in_file(cursor, address);
    return failure && step_out_of_host(cursor) ? STEPPED : failure;
}

/* The table may be right and the return address damaged. Then a frame pointer that the function has
 * not set would skip its caller, so there must be proof that it is the function's own. */
static bool owns_frame_pointer(const struct cursor *cursor, uint64_t address)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    struct function_frame frame = code->frame(code->context, address);
    uint64_t fp = cursor_fp(cursor), word;
    if (!frame.entry || !cursor_knows(cursor, architecture->fp) ||
        !snapshot_read_return_address(cursor->snapshot, fp + architecture->fp_to_return_address,
                                      &word))
        return false;
    return (frame.size.exact && fp == cursor_sp(cursor) + frame.size.bytes) ||
           code->call_before(code->context, word).target == frame.entry;
}

bool fallback_step_despite_table(struct cursor *cursor, uint64_t address)
{
    struct frame_layout frame;
    bool analyzed = analyze(cursor, &frame);
    if (!analyzed)
        frame = framed_layout(cursor->architecture);
    if (!(analyzed || owns_frame_pointer(cursor, address)) ||
        step_by_layout(cursor, &frame, address, code_can_be_returned_to) != STEPPED)
        return step_out_of_host(cursor);
    if (!analyzed)
        settle_sp(cursor);
    return true;
}
