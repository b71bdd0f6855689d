#include "sampler/unwind/vm_frames.h"

enum {
    /* Code may push a few words between noting its frame and calling native code. */
    NOTED_SP_SLACK_BYTES = 128
};

struct join {
    const struct script_calls *script;
    const struct vm_frame *frames;
    struct call_stack *stack;
    struct script_calls *result;
    unsigned *callers;
};

/* The first reason for which it is not whole stays. */
static void cut(struct join *join, enum stack_end end)
{
    join->stack->end = join->stack->end ?: end;
}

static void add_native_frames(struct join *join, const struct call_stack *run, unsigned depth)
{
    struct call_stack *stack = join->stack;
    unsigned count = MIN(depth, RECORD_MAX_STACK_DEPTH - stack->depth);
    memcpy(stack->addresses + stack->depth, run->addresses, count * sizeof *run->addresses);
    memcpy(stack->sps + stack->depth, run->sps, count * sizeof *run->sps);
    stack->depth += count;
    stack->left_known_code |= run->left_known_code;
    for (unsigned index = 0; index < SNAPSHOT_MAX_RANGES; index++)
        stack->highest_sp[index] = MAX(stack->highest_sp[index], run->highest_sp[index]);
    cut(join, count < depth ? STACK_TOO_DEEP : run->end);
}

/* An interpreter may note the top of its operands, which lies any way above its sp. */
static bool is_noted_frame(const struct vm_frame *noted, uint64_t address, uint64_t sp)
{
    return noted->sp - sp <= NOTED_SP_SLACK_BYTES || (noted->address == address && noted->sp > sp);
}

static int32_t find_frame(const struct join *join, uint64_t address, uint64_t sp, int32_t noted)
{
    if (noted != NO_VM_FRAME && is_noted_frame(&join->frames[noted], address, sp))
        return noted;
    int32_t nearest = NO_VM_FRAME;
    for (unsigned index = 0; index < join->script->vm.frame_count; index++) {
        const struct vm_frame *frame = &join->frames[index];
        if (frame->address != address)
            continue;
        if (frame->sp == sp)
            return (int32_t)index;
        if (frame->sp_may_be_higher && frame->sp < sp &&
            (nearest == NO_VM_FRAME || frame->sp > join->frames[nearest].sp))
            nearest = (int32_t)index;
    }
    return nearest;
}

/* Returns the machine's frame that follows the run, or NO_VM_FRAME. If the run is cut, that is the
 * frame that the machine has noted. */
static int32_t add_run(struct join *join, const struct call_stack *run, int32_t noted)
{
    struct vm_code_range code = join->script->vm.code;
    unsigned last = run->depth - 1;
    if (run->depth == 0 || run->addresses[last] - code.start >= code.end - code.start) {
        add_native_frames(join, run, run->depth);
        return run->end == STACK_WHOLE ? NO_VM_FRAME : noted;
    }
    int32_t next = find_frame(join, run->addresses[last], run->sps[last], noted);
    add_native_frames(join, run, next == NO_VM_FRAME ? run->depth : last);
    cut(join, next == NO_VM_FRAME ? STACK_NO_RULE : STACK_WHOLE);
    return next;
}

/* Returns the frame whose caller is native code, or NULL if the stack ends before. */
static const struct vm_frame *add_calls(struct join *join, int32_t index)
{
    for (;; index = join->frames[index].next) {
        const struct vm_frame *frame = &join->frames[index];
        for (unsigned call = frame->first_call; call < frame->first_call + frame->call_count;
             call++) {
            if (call >= join->script->count || join->result->count == MAX_SCRIPT_FRAMES) {
                cut(join, STACK_TOO_DEEP);
                return NULL;
            }
            join->callers[join->result->count] = join->stack->depth;
            join->result->calls[join->result->count++] = join->script->calls[call];
        }
        cut(join, frame->end);
        if (frame->end != STACK_WHOLE || frame->native_pc)
            return frame->end == STACK_WHOLE ? frame : NULL;
    }
}

/* The unwinder takes its first frame for an interrupted one, so the pc is put inside the call. */
static void move_to_caller(struct snapshot *snapshot, const struct vm_frame *frame)
{
    const struct architecture *architecture = snapshot->architecture;
    snapshot->clone_side = CLONE_NEITHER;
    snapshot->registers = (struct registers){0};
    registers_set(&snapshot->registers, architecture->pc, frame->native_pc - 1);
    registers_set(&snapshot->registers, architecture->sp, frame->native_sp);
    if (frame->native_fp)
        registers_set(&snapshot->registers, architecture->fp, frame->native_fp);
}

/* Mappings that are not known yet are read once a stack has left the known code. */
static bool can_return_to(struct join *join, const struct code *code, uint64_t address)
{
    if (code_can_be_returned_to(code, address))
        return true;
    join->stack->left_known_code |= code->rule(code->context, address).kind == RULE_UNMAPPED;
    cut(join, STACK_BAD_FRAME);
    return false;
}

const struct script_calls *vm_frames_unwind(struct vm_unwinder *unwinder,
                                            const struct snapshot *snapshot,
                                            const struct script_calls *script,
                                            const struct code *code, struct rule_cache *cache,
                                            struct call_stack *stack, unsigned *callers)
{
    size_t text_bytes = script->vm.text_bytes;
    unwinder->script = unwinder->script ?: g_byte_array_new();
    g_byte_array_set_size(unwinder->script,
                          sizeof *script + MAX_SCRIPT_FRAMES * sizeof *script->calls + text_bytes);
    struct join join = {script, script_vm_frames(script), stack, (void *)unwinder->script->data,
                        callers};
    *join.result = (struct script_calls){0};
    call_stack_clear(stack);
    struct snapshot rest = *snapshot;
    int32_t noted = script->vm.first;
    for (unsigned runs = 0;; runs++) {
        unwind(&rest, code, cache, &unwinder->run);
        int32_t next = add_run(&join, &unwinder->run, noted);
        const struct vm_frame *last = next == NO_VM_FRAME ? NULL : add_calls(&join, next);
        if (!last || !can_return_to(&join, code, last->native_pc))
            break;
        if (runs == script->vm.frame_count) {
            cut(&join, STACK_BAD_FRAME);
            break;
        }
        move_to_caller(&rest, last);
        noted = last->next;
    }
    memcpy((char *)script_text(join.result, 0), script_text(script, 0), text_bytes);
    return join.result;
}

void vm_unwinder_deinit(struct vm_unwinder *unwinder)
{
    g_clear_pointer(&unwinder->script, g_byte_array_unref);
}
