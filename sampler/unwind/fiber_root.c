#include "sampler/unwind/fiber_root.h"

enum {
    SEARCHED_BYTES = 4096
};

/* A wrong rule or a damaged frame also gives an impossible return address. But then the true
 * callers' frames lie above it. */
static bool has_frames_above(const struct cursor *cursor)
{
    const struct code *code = cursor->code;
    uint64_t sp = cursor_sp(cursor), word;
    if (cursor->snapshot->initial_sp - sp < SEARCHED_BYTES)
        return true;
    for (uint64_t address = sp;
         address - sp < SEARCHED_BYTES && snapshot_read_word(cursor->snapshot, address, &word);
         address += cursor->architecture->word_bytes)
        if (code->call_before(code->context, word).kind != CALL_NONE)
            return true;
    return false;
}

enum fiber_root fiber_root_find(const struct cursor *cursor, bool rule_used_sp)
{
    const struct code *code = cursor->code;
    uint64_t pc = cursor_pc(cursor);
    enum rule_kind kind = code->rule(code->context, pc).kind;
    bool is_stub = kind != RULE_UNMAPPED && kind != RULE_GENERATED;
    /* Any other unmapped address may be in code that is not known yet. And a frame pointer that was
     * overwritten can lead anywhere, often to a zero. */
    bool is_empty = rule_used_sp && (pc == 0 || pc >> 56 != 0);
    if (!(is_stub || is_empty) || has_frames_above(cursor))
        return ROOT_NONE;
    return is_stub ? ROOT_STUB : ROOT_EMPTY;
}
