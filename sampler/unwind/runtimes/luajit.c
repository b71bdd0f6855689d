/* LuaJIT on x86-64 and AArch64. Its interpreter is assembly with one frame for all of its code. It
 * jumps to a compiled trace, which adds spill slots to that frame, has no frame pointer and never
 * returns. The handler of a trace's exit adds more, which its table omits. So the frame is
 * recognized by what it holds, as LuaJIT's source lays that out. */
#include "sampler/unwind/runtimes/runtime.h"

/* On x86-64. */
enum {
    WORD_BYTES = 8,
    FRAME_BYTES = 80,
    FRAME_ALIGNMENT_BYTES = 16,
    STATE_OFFSET = 16,    /* of the lua_State */
    PREVIOUS_OFFSET = 32, /* of the address of the next such frame outwards, or 0 */
    PREVIOUS_FLAGS = 3,
    TRACE_BYTES = 16, /* that every trace adds, to save two more registers */
    MAX_ADDED_BYTES = TRACE_BYTES + 1024 + 512, /* with all spill slots and the exit handler's */
    CHECKED_DISPATCH_ENTRIES = 2,
};

/* On AArch64. */
enum {
    STATE_BELOW_FP_BYTES = 176,
    GLOBALS_OFFSET = 16, /* in the lua_State */
    GLOBALS_REGISTER = 22,
    FIRST_SAVED_REGISTER = 19, /* it is just below the frame record, and the next is below it */
};

static uint64_t word_at(const struct cursor *cursor, uint64_t address)
{
    uint64_t word;
    return snapshot_read_word(cursor->snapshot, address, &word) ? word : 0;
}

static struct call_site call_of(const struct cursor *cursor, uint64_t slot)
{
    return cursor->code->call_before(cursor->code->context, word_at(cursor, slot));
}

static uint64_t return_slot(uint64_t frame)
{
    return frame + FRAME_BYTES - WORD_BYTES;
}

/* An interpreter that runs a trace has put a register where its callee's return address would be.
 */
static bool is_in_call(const struct cursor *cursor, uint64_t frame)
{
    return call_of(cursor, frame - WORD_BYTES).kind != CALL_NONE;
}

/* For an address that is called or jumped to. Any other function has no frame yet at its start. */
static bool starts_in_interpreter(const struct cursor *cursor, uint64_t address, struct rule *rule)
{
    *rule = cursor->code->rule(cursor->code->context, address);
    return rule->kind == RULE_SIMPLE && rule->cfa_register == cursor->architecture->sp &&
           rule->cfa_offset == FRAME_BYTES;
}

/* Spill slots may hold an old frame. The one that it was nested in is no longer in a call. */
static bool may_be_frame(const struct cursor *cursor, uint64_t frame)
{
    uint64_t previous = word_at(cursor, frame + PREVIOUS_OFFSET) & ~(uint64_t)PREVIOUS_FLAGS;
    return word_at(cursor, frame + STATE_OFFSET) != 0 &&
           (!previous || (previous % FRAME_ALIGNMENT_BYTES == 0 && is_in_call(cursor, previous))) &&
           call_of(cursor, return_slot(frame)).kind != CALL_NONE;
}

/* With 64-bit references, one register always points to the table of the interpreter's routines. */
static bool has_dispatch_register(const struct cursor *cursor, struct rule *rule)
{
    const struct code *code = cursor->code;
    uint64_t candidates = cursor->registers.known & cursor->architecture->callee_saved;
    for (unsigned number = cursor->architecture->register_count; number-- > 0;) {
        uint64_t table = cursor->registers.value[number];
        bool matches = candidates & REGISTER_BIT(number) && table && table % WORD_BYTES == 0;
        for (unsigned entry = 0; matches && entry < CHECKED_DISPATCH_ENTRIES; entry++)
            matches = starts_in_interpreter(
                cursor, code->read_constant(code->context, table + entry * WORD_BYTES), rule);
        if (matches)
            return true;
    }
    return false;
}

static bool has_call_below(const struct cursor *cursor, uint64_t frame)
{
    for (uint64_t slot = cursor_sp(cursor); slot < frame; slot += WORD_BYTES)
        if (call_of(cursor, slot).kind != CALL_NONE)
            return true;
    return false;
}

static bool was_called_directly(const struct cursor *cursor, uint64_t frame, struct rule *rule)
{
    struct call_site call = call_of(cursor, return_slot(frame));
    return call.kind == CALL_DIRECT && starts_in_interpreter(cursor, call.target, rule);
}

/* Most frames are known by the call that made them. lua_call, lua_resume and FFI callbacks enter
 * the interpreter by a jump, and then the lowest frame counts. A return address below the frame is
 * an old one only if this is surely LuaJIT's code. */
static uint64_t find_frame(const struct cursor *cursor, struct rule *rule)
{
    uint64_t sp = cursor_sp(cursor), lowest = 0;
    for (uint64_t frame = sp + TRACE_BYTES + -sp % FRAME_ALIGNMENT_BYTES;
         frame - sp <= MAX_ADDED_BYTES; frame += FRAME_ALIGNMENT_BYTES) {
        if (!may_be_frame(cursor, frame))
            continue;
        lowest = lowest ?: frame;
        if (was_called_directly(cursor, frame, rule) && !is_in_call(cursor, frame))
            return !has_call_below(cursor, frame) || has_dispatch_register(cursor, rule) ? frame
                                                                                         : 0;
    }
    return lowest && !is_in_call(cursor, lowest) && has_dispatch_register(cursor, rule) ? lowest
                                                                                        : 0;
}

/* The interpreter's table says where the frame keeps its caller's registers. */
static bool find_x86_64_host(const struct cursor *cursor, struct frame_layout *layout)
{
    const struct architecture *architecture = cursor->architecture;
    struct rule rule;
    uint64_t frame = find_frame(cursor, &rule);
    if (!frame)
        return false;
    *layout =
        (struct frame_layout){.cfa_register = architecture->sp,
                              .cfa_offset = (int64_t)(frame + FRAME_BYTES - cursor_sp(cursor))};
    for (unsigned index = 0; index < rule.save_count; index++)
        layout->saved_at[rule.saves[index].number] = rule.saves[index].words_from_cfa * WORD_BYTES;
    return true;
}

/* Here a trace keeps the interpreter's frame pointer, and the global state in a register. The
 * frame's lua_State must point to that. */
static bool find_aarch64_host(const struct cursor *cursor, struct frame_layout *layout)
{
    const struct architecture *architecture = cursor->architecture;
    const struct code *code = cursor->code;
    uint64_t fp = cursor_fp(cursor), above = fp - cursor_sp(cursor);
    uint64_t state = word_at(cursor, fp - STATE_BELOW_FP_BYTES);
    uint64_t globals = cursor->registers.value[GLOBALS_REGISTER];
    if (!cursor_knows(cursor, architecture->fp) || !cursor_knows(cursor, GLOBALS_REGISTER) ||
        above - STATE_BELOW_FP_BYTES > MAX_ADDED_BYTES + STATE_OFFSET || !state || !globals ||
        code->read_constant(code->context, state + GLOBALS_OFFSET) != globals)
        return false;
    *layout = (struct frame_layout){.cfa_register = architecture->sp,
                                    .cfa_offset = (int64_t)above + architecture->fp_to_cfa};
    layout->saved_at[architecture->pc] = -WORD_BYTES;
    layout->saved_at[architecture->fp] = -architecture->fp_to_cfa;
    for (int number = FIRST_SAVED_REGISTER; number < (int)architecture->fp; number++)
        layout->saved_at[number] =
            -architecture->fp_to_cfa - (number - FIRST_SAVED_REGISTER + 1) * WORD_BYTES;
    return true;
}

static bool find_host(const struct cursor *cursor, struct frame_layout *layout)
{
    enum architecture_id id = cursor->architecture->id;
    return (id == ARCHITECTURE_X86_64 && find_x86_64_host(cursor, layout)) ||
           (id == ARCHITECTURE_AARCH64 && find_aarch64_host(cursor, layout));
}

const struct runtime runtime_luajit = {.find_host = find_host};
