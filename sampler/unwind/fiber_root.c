#include "sampler/unwind/fiber_root.h"

enum {
    SEARCHED_BYTES = 4096,
    MAX_SWITCH_BYTES = 256, /* of a function that switches to another fiber */
};

/* Whether the call goes to a short function that makes no call, as a switch of fibers does. No
 * frame can have been called from that one. */
static bool calls_leaf(const struct code *code, struct call_site call)
{
    if (call.kind != CALL_DIRECT || code->frame(code->context, call.target).entry != call.target)
        return false;
    uint64_t end = call.target + 1;
    while (end - call.target < MAX_SWITCH_BYTES &&
           code->call_before(code->context, end).kind == CALL_NONE)
        end++;
    return code->frame(code->context, end - 1).entry != call.target;
}

static struct function_frame function_of(const struct cursor *frame)
{
    return frame->code->frame(frame->code->context, cursor_pc(frame) - !frame->interrupted);
}

/* A wrong rule or a damaged frame also gives an impossible return address. But then the true
 * callers' frames lie above it. Above a root there may be the saved registers of a fiber. */
static bool has_frames_above(const struct cursor *frame, uint64_t sp)
{
    const struct code *code = frame->code;
    if (frame->snapshot->initial_sp - sp < SEARCHED_BYTES)
        return true;
    uint64_t entry = function_of(frame).entry, word;
    for (uint64_t address = sp; address - sp < SEARCHED_BYTES &&
                                snapshot_read_return_address(frame->snapshot, address, &word);
         address += frame->architecture->word_bytes) {
        struct call_site call = code->call_before(code->context, word);
        if (call.kind != CALL_NONE && (call.target == entry || !calls_leaf(code, call)))
            return true;
    }
    return false;
}

static bool is_on_own_stack(const struct snapshot *snapshot, uint64_t sp)
{
    return snapshot->own_bottom <= sp && sp <= snapshot->own_top;
}

static bool analyze(const struct cursor *frame, struct frame_layout *layout)
{
    const struct code *code = frame->code;
    return code->analyze(code->context, cursor_pc(frame), !frame->interrupted, layout);
}

static bool layout_gives_cfa(const struct cursor *frame, const struct frame_layout *layout,
                             uint64_t cfa)
{
    return !layout->cfa_is_saved && cursor_knows(frame, layout->cfa_register) &&
           frame->registers.value[layout->cfa_register] + layout->cfa_offset == cfa;
}

/* Assembly whose table says nothing about its frame has the rule of a function's first instruction.
 */
static bool is_initial_rule(const struct architecture *architecture, const struct rule *rule)
{
    return rule->kind == RULE_SIMPLE && rule->cfa_register == architecture->sp &&
           rule->cfa_offset == (int)architecture_pushed_by_call(architecture);
}

/* A frame pointer that was overwritten can lead anywhere, often to a zero. */
static bool follows_from_sp(const struct cursor *frame, const struct rule *rule, uint64_t cfa)
{
    const struct architecture *architecture = frame->architecture;
    struct frame_size size = function_of(frame).size;
    return rule->cfa_register == architecture->sp ||
           (size.exact && cfa == cursor_sp(frame) + size.bytes + rule->cfa_offset);
}

enum fiber_root fiber_root_find(const struct cursor *frame, const struct rule *rule,
                                const struct cursor *caller)
{
    /* If the instructions lead to another stack, the caller may be there. */
    if (rule->kind != RULE_SIMPLE || *frame->missed)
        return ROOT_NONE;
    const struct code *code = frame->code;
    uint64_t pc = cursor_pc(caller), cfa = cursor_sp(caller);
    bool on_own_stack = is_on_own_stack(frame->snapshot, cfa);
    enum rule_kind kind = code->rule(code->context, pc).kind;
    bool is_stub = kind != RULE_UNMAPPED && kind != RULE_GENERATED;
    /* Any other unmapped address may be in code that is not known yet. On the thread's own stack, a
     * damaged frame's callers may be beyond a large frame. */
    bool is_empty =
        (pc == 0 || pc >> 56 != 0) && !on_own_stack && follows_from_sp(frame, rule, cfa);
    if (!(is_stub || is_empty) || has_frames_above(frame, cfa))
        return ROOT_NONE;
    struct frame_layout layout;
    if ((on_own_stack || is_initial_rule(frame->architecture, rule)) &&
        !(analyze(frame, &layout) && layout_gives_cfa(frame, &layout, cfa)))
        return ROOT_NONE;
    return is_stub ? ROOT_STUB : ROOT_EMPTY;
}

/* A function that was called would have aligned the stack for its own call. A stub that has loaded
 * the stack pointer itself has no layout, and counts only if it cannot go on after its call. */
bool fiber_root_is_entry_stub(const struct cursor *frame, const struct rule *rule)
{
    const struct architecture *architecture = frame->architecture;
    uint64_t sp = cursor_sp(frame);
    if (frame->interrupted || *frame->missed || is_on_own_stack(frame->snapshot, sp) ||
        !(rule->kind == RULE_NONE || is_initial_rule(architecture, rule)))
        return false;
    struct frame_layout layout;
    bool is_stub =
        analyze(frame, &layout)
            ? layout_gives_cfa(frame, &layout, sp + architecture_pushed_by_call(architecture))
            : frame->code->is_trap(frame->code->context, cursor_pc(frame));
    return is_stub && !has_frames_above(frame, sp);
}
