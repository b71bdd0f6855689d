#include "sampler/unwind/script_calls.h"

enum {
    /* A program may make code without end. What is still in use is read again. */
    MAX_CODE_BYTES = 8 << 20
};

void script_calls_init(struct script_calls *calls)
{
    calls->codes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

void script_calls_deinit(struct script_calls *calls)
{
    g_hash_table_unref(calls->codes);
}

static const struct script_code *find_code(struct script_calls *calls,
                                           const struct interpreter *interpreter, pid_t tid,
                                           const struct script_frame *frame)
{
    struct script_code *code = g_hash_table_lookup(calls->codes, (void *)frame->identity);
    if (!code && (code = interpreter->type->read_code(interpreter, tid, frame))) {
        g_hash_table_insert(calls->codes, (void *)frame->identity, code);
        calls->code_bytes += code->bytes;
    }
    return code;
}

/* A frame that has not begun has a negative offset. */
static uint32_t line_at(const struct script_code *code, int64_t offset)
{
    unsigned low = 0, high = code->range_count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (code->ranges[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_inside = offset >= 0 && low < code->range_count;
    return is_inside ? CLAMP(code->ranges[low].line, code->first_line, INT32_MAX)
                     : code->first_line;
}

/* The first frame of the interpreter's loop from that index on, or the depth. */
static unsigned next_loop(const struct interpreter *interpreter, const struct call_stack *stack,
                          unsigned index)
{
    while (index < stack->depth && (stack->addresses[index] < interpreter->loop_start ||
                                    stack->addresses[index] >= interpreter->loop_end))
        index++;
    return index;
}

/* The first frame from that index on that holds the address, or the depth. This needs no symbol, so
 * it also finds a part of the loop that the compiler has moved away. */
static unsigned next_holding(const struct call_stack *stack, unsigned index, uint64_t address)
{
    for (; address && index + 1 < stack->depth; index++)
        if (stack->sps[index] <= address && address < stack->sps[index + 1])
            return index;
    return stack->depth;
}

/* Without anchors, each entry goes with the next frame of the loop. But the innermost such frame
 * has no entry yet while it begins. Returns the index from which to search. */
static unsigned skip_beginning_loop(const struct script_stack *script,
                                    const struct call_stack *stack)
{
    const struct interpreter *interpreter = &script->interpreter;
    unsigned first = next_loop(interpreter, stack, 0), loops = 0, entries = 0;
    for (unsigned index = first; index < stack->depth;
         index = next_loop(interpreter, stack, index + 1))
        loops++;
    for (unsigned index = 0; index < script->count; index++)
        entries += script->frames[index].is_entry;
    return loops == entries + 1 && !script->is_cut && first <= 1 ? first + 1 : 0;
}

/* Sets the caller of a call for each frame. */
static void place_calls(struct script_call *calls, const struct script_stack *script,
                        const struct call_stack *stack)
{
    unsigned from = 0, placed = 0;
    for (unsigned index = 0; index < script->count; index++) {
        const struct script_frame *frame = &script->frames[index];
        if (!frame->is_entry && index + 1 < script->count)
            continue;
        unsigned caller = next_holding(stack, from, frame->anchor);
        if (caller == stack->depth)
            caller = next_loop(&script->interpreter, stack,
                               placed ? from : skip_beginning_loop(script, stack));
        /* No script frame lies outside the outermost frame of a whole stack. */
        if (caller == stack->depth && stack->end == STACK_WHOLE)
            caller = placed ? from - 1 : stack->depth - 1;
        for (; placed <= index; placed++)
            calls[placed].caller = caller;
        from = MIN(caller + 1, stack->depth);
    }
}

void script_calls_find(struct script_calls *calls, const struct script_stack *script, pid_t tid,
                       pid_t pid, struct call_stack *stack)
{
    calls->count = 0;
    if (calls->code_bytes > MAX_CODE_BYTES) {
        g_hash_table_remove_all(calls->codes);
        calls->code_bytes = 0;
    }
    if (!script || script->count == 0 || stack->depth == 0)
        return;
    const struct interpreter *interpreter = &script->interpreter;
    place_calls(calls->calls, script, stack);
    if (script->is_cut) {
        stack->depth = calls->calls[script->count - 1].caller;
        stack->end = STACK_TOO_DEEP;
        stack->outermost_in_doubt = false;
    }
    for (unsigned index = 0; index < script->count; index++) {
        const struct script_frame *frame = &script->frames[index];
        struct script_call call = calls->calls[index];
        call.code =
            find_code(calls, interpreter, tid, frame) ?: find_code(calls, interpreter, pid, frame);
        call.line =
            call.code ? line_at(call.code, interpreter->type->find_offset(interpreter, tid, frame))
                      : 0;
        if (!call.code || *call.code->name)
            calls->calls[calls->count++] = call;
    }
}
