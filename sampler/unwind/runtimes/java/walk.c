#include "sampler/unwind/runtimes/java/walk.h"

#include "sampler/unwind/runtimes/java/step.h"

#define ENTER_CONTINUATION "jdk.internal.vm.Continuation.enterSpecial"
#define YIELD_CONTINUATION "jdk.internal.vm.Continuation.doYield"
#define RUN_CONTINUATION "jdk.internal.vm.Continuation.run"

enum {
    /* One may find stale entries in the cache, and the next that their successors are too new. */
    MAX_ROUNDS = 4,
    MAX_FRAMES = 2 * MAX_SCRIPT_FRAMES,
    SEARCHED_NATIVE_BYTES = 8192,
    MAX_RUNS_TRIED = 12,
    /* A search has passed the native frames once it has met so many Java frames that it knows. */
    KNOWN_FRAMES_MET = 3,
    SEARCHED_ENTRY_BYTES = 4096,
    MAX_NATIVE_FRAME_BYTES = 2048, /* of a function that Java code calls without an anchor */
    MAX_SPS_TRIED = 2,             /* for one return address */
};

struct walk {
    struct java_stepper stepper;
    const struct java_copy *copy;
    struct vm_stack *stack;
    GHashTable *frames_by_sp; /* indexes, plus 1 */
    GArray *unanchored;       /* the sps of native code that no anchor leads past */
    unsigned runs_tried;
    /* In the run that is being walked: */
    int32_t last;
    uint64_t yield_pc; /* of the frame that would be frozen innermost if it were yielding now */
};

static struct vm_frame *frame_at(const struct walk *walk, int32_t index)
{
    return &g_array_index(walk->stack->frames, struct vm_frame, index);
}

static int32_t find_known(const struct walk *walk, const struct java_frame *frame)
{
    int32_t index = GPOINTER_TO_INT(g_hash_table_lookup(walk->frames_by_sp, (void *)frame->sp)) - 1;
    bool is_same =
        index >= 0 && frame_at(walk, index)->address == frame->pc - !frame->is_interrupted;
    return is_same ? index : NO_VM_FRAME;
}

static void add_call(struct walk *walk, const struct script_code *code, int32_t offset)
{
    /* Where frames are frozen, nothing leads to this method's frame. So it is never shown. */
    if (!g_str_equal(code->name, ENTER_CONTINUATION))
        g_array_append_vals(walk->stack->calls, &(struct vm_call){code, offset}, 1);
}

static void link_to(struct walk *walk, int32_t index, enum stack_end end)
{
    if (walk->last != NO_VM_FRAME) {
        frame_at(walk, walk->last)->next = index;
        frame_at(walk, walk->last)->end = end;
    }
    walk->last = index;
}

/* Appends it to the run. False if there are too many. */
static bool add_frame(struct walk *walk, const struct java_frame *frame,
                      const struct java_step *step)
{
    struct vm_stack *stack = walk->stack;
    if (stack->frames->len >= MAX_FRAMES || stack->calls->len >= MAX_FRAMES) {
        link_to(walk, NO_VM_FRAME, STACK_TOO_DEEP);
        return false;
    }
    struct vm_frame added = {frame->pc - !frame->is_interrupted, frame->sp,
                             .first_call = stack->calls->len, .end = STACK_NO_RULE,
                             .next = NO_VM_FRAME};
    const struct java_site *site = step->site;
    for (unsigned index = site->scope_count; index-- > 0;)
        add_call(walk, site->scopes[index].method->code, site->scopes[index].offset);
    if (step->interpreted.method)
        add_call(walk, step->interpreted.method->code, step->interpreted.offset);
    if (site->stub && !step->anchor)
        add_call(walk, site->stub, -1);
    added.call_count = stack->calls->len - added.first_call;
    g_array_append_val(stack->frames, added);
    g_hash_table_insert(walk->frames_by_sp, (void *)frame->sp, GINT_TO_POINTER(stack->frames->len));
    link_to(walk, (int32_t)stack->frames->len - 1, STACK_WHOLE);
    return true;
}

static bool runs_method(const struct java_step *step, const char *name)
{
    const struct java_site *site = step->site;
    const struct java_method *method =
        site->scope_count ? site->scopes[site->scope_count - 1].method : step->interpreted.method;
    return method && g_str_equal(method->code->name, name);
}

static bool add_chunk(struct walk *walk, unsigned index)
{
    struct java_stepper stepper = walk->stepper;
    stepper.memory = java_copy_chunk(walk->copy, index);
    stepper.is_frozen = true;
    uint64_t link = stepper.memory.address, end = walk->copy->chunks[index].end;
    struct java_frame frame = {java_return_address(&stepper, link + JAVA_WORD),
                               link + FRAME_LINK_BYTES,
                               .fp = link + java_stack_word(&stepper, link) * JAVA_WORD};
    /* At the end of a yield, the same frames are on the stack and in the chunk. */
    if (index == 0 && frame.pc == walk->yield_pc)
        return false;
    for (struct java_step step; java_step(&stepper, &frame, &step); frame = step.caller) {
        if (!add_frame(walk, &frame, &step))
            return false;
        if (step.interpreted.method ? step.locals + JAVA_WORD >= end
                                    : step.caller.sp + FRAME_LINK_BYTES >= end)
            return true;
        if (step.caller.sp <= frame.sp)
            return false;
    }
    return false;
}

static struct java_frame frame_returned_to(const struct walk *walk, uint64_t slot)
{
    return (struct java_frame){java_return_address(&walk->stepper, slot), slot + JAVA_WORD,
                               java_stack_word(&walk->stepper, slot - JAVA_WORD),
                               .fp_is_guess = true};
}

/* HotSpot does not say where a thread has entered its continuation. Only arguments and a small
 * structure lie between there and the return barrier. */
static bool find_continuation_runner(const struct walk *walk, struct java_frame *frame)
{
    for (uint64_t slot = frame->sp; slot < frame->sp + SEARCHED_ENTRY_BYTES; slot += JAVA_WORD) {
        struct java_frame found = frame_returned_to(walk, slot);
        struct java_step step;
        found.fp_is_guess = false;
        if (!java_step(&walk->stepper, &found, &step) || !runs_method(&step, RUN_CONTINUATION))
            continue;
        *frame = found;
        return true;
    }
    return false;
}

/* If the frame is the return barrier, this adds the frozen frames, and moves on to their caller. */
static bool pass_return_barrier(struct walk *walk, struct java_frame *frame)
{
    struct jvm *jvm = walk->stepper.jvm;
    uint64_t pc = frame->pc, barrier = jvm->copy_layout.return_barrier;
    if (jvm->layout.version < 21 || walk->last == NO_VM_FRAME || (barrier && pc != barrier))
        return false;
    const struct java_site *site =
        java_site_find(jvm, walk->stepper.snapshot->architecture, pc, true);
    if (!site || site->blob->kind != BLOB_STUBS || !strstr(site->blob->name, "ontinuation") ||
        !find_continuation_runner(walk, frame))
        return false;
    if (!barrier)
        walk->stack->wants_retake |= java_copy_learn_chunks(jvm, walk->copy->thread, pc);
    for (unsigned index = 0; index < walk->copy->chunk_count; index++)
        if (!add_chunk(walk, index))
            return false;
    return walk->copy->chunk_count > 0;
}

static bool read_anchor(const struct walk *walk, struct memory_range anchor, uint64_t lowest_sp,
                        struct java_frame *frame)
{
    const struct java_layout *layout = &walk->stepper.jvm->layout;
    uint64_t sp = java_field(anchor, layout->anchor.sp, JAVA_WORD);
    *frame = (struct java_frame){java_field(anchor, layout->anchor.pc, JAVA_WORD)
                                     ?: java_return_address(&walk->stepper, sp - JAVA_WORD),
                                 sp, java_field(anchor, layout->anchor.fp, JAVA_WORD),
                                 .is_anchored = true};
    return sp >= lowest_sp && memory_range_from(walk->stepper.memory, sp).length > 0;
}

static bool read_thread_anchor(const struct walk *walk, uint64_t lowest_sp,
                               struct java_frame *frame)
{
    struct memory_range anchor = {0, walk->copy->anchor, sizeof walk->copy->anchor};
    return read_anchor(walk, anchor, lowest_sp, frame);
}

/* Returns whether an anchor leads past the native caller, to the frame. */
static bool leave_for_native(struct walk *walk, const struct java_step *step,
                             struct java_frame *frame)
{
    struct vm_frame *last = frame_at(walk, walk->last);
    last->end = STACK_WHOLE;
    last->native_pc = step->caller.pc;
    last->native_sp = step->caller.sp;
    last->native_fp = step->caller.fp_is_guess ? 0 : step->caller.fp;
    if (step->anchor)
        return read_anchor(walk, memory_range_from(walk->stepper.memory, step->anchor),
                           step->caller.sp, frame);
    if (read_thread_anchor(walk, step->caller.sp, frame))
        return true;
    g_array_append_val(walk->unanchored, step->caller.sp);
    return false;
}

/* Walks outwards until it meets a known frame. Returns the index of the first, or NO_VM_FRAME. */
static int32_t walk_from(struct walk *walk, struct java_frame frame)
{
    int32_t first = (int32_t)walk->stack->frames->len;
    walk->last = NO_VM_FRAME;
    walk->yield_pc = 0;
    for (unsigned depth = 0; frame.pc; depth++) {
        struct java_step step;
        int32_t known = find_known(walk, &frame);
        if (known != NO_VM_FRAME) {
            link_to(walk, known, STACK_WHOLE);
            return depth ? first : known;
        }
        if (!java_step(&walk->stepper, &frame, &step)) {
            if (pass_return_barrier(walk, &frame))
                continue;
            break;
        }
        /* An interrupted frame may hold its return address in a register. */
        if (!add_frame(walk, &frame, &step) || step.caller.sp < frame.sp + !frame.is_interrupted)
            break;
        if (depth == 0 && !frame.is_interrupted)
            walk->yield_pc = runs_method(&step, YIELD_CONTINUATION) ? step.caller.pc : frame.pc;
        frame = step.caller;
        if (frame.pc && !jvm_has_code_at(walk->stepper.jvm, frame.pc) &&
            (step.site->blob->kind != BLOB_STUBS || !leave_for_native(walk, &step, &frame)))
            break;
    }
    return first < (int32_t)walk->stack->frames->len ? first : NO_VM_FRAME;
}

/* With a link register, native code saves its return address anywhere in its frame, so the caller's
 * sp is only known to be no lower than this frame's. Returns how many runs it has walked. */
static unsigned walk_from_higher_sps(struct walk *walk, struct java_frame frame)
{
    const struct architecture *architecture = walk->stepper.snapshot->architecture;
    const struct java_site *site = java_site_find(walk->stepper.jvm, architecture, frame.pc, true);
    if (!site || !site->is_possible)
        return 0;
    if (site->blob->kind == BLOB_INTERPRETER || site->counts_from_fp) {
        int32_t first = walk_from(walk, frame);
        if (first != NO_VM_FRAME)
            frame_at(walk, first)->sp_may_be_higher = true;
        return first != NO_VM_FRAME;
    }
    unsigned runs = 0, alignment = architecture->stack_alignment_bytes;
    frame.sp += -frame.sp % alignment;
    for (uint64_t end = frame.sp + MAX_NATIVE_FRAME_BYTES; frame.sp < end && runs < MAX_SPS_TRIED;
         frame.sp += alignment)
        runs += java_leads_on(&walk->stepper, frame) && walk_from(walk, frame) != NO_VM_FRAME;
    return runs;
}

/* Java code calls some native functions without setting the anchor. Only the unwinder can tell
 * which word above them is their return address, so this walks from each that could be. */
static void search_from(struct walk *walk, uint64_t sp)
{
    const struct jvm *jvm = walk->stepper.jvm;
    const struct snapshot *snapshot = walk->stepper.snapshot;
    struct memory_range above = memory_range_from(walk->stepper.memory, sp);
    if (!above.length || !memmem(above.bytes, above.length, &jvm->call_stub_return, JAVA_WORD))
        return;
    const struct architecture *architecture = snapshot->architecture;
    const struct registers *registers = &snapshot->registers;
    unsigned known = 0, link = architecture->link_register;
    if (link && registers->known & REGISTER_BIT(link) && sp == registers->value[architecture->sp])
        walk_from_higher_sps(walk,
                             (struct java_frame){registers->value[link] & ~snapshot->signature_mask,
                                                 sp, .fp = registers->value[architecture->fp]});
    for (uint64_t slot = sp; slot < sp + MIN(above.length, SEARCHED_NATIVE_BYTES) &&
                             known < KNOWN_FRAMES_MET && walk->runs_tried < MAX_RUNS_TRIED;
         slot += JAVA_WORD) {
        struct java_frame frame = frame_returned_to(walk, slot);
        if (!jvm_has_code_at(jvm, frame.pc))
            continue;
        /* A callee that has not saved the frame pointer may still hold it. */
        if (frame.fp - frame.sp > SEARCHED_NATIVE_BYTES)
            frame.fp = registers->value[architecture->fp];
        if (find_known(walk, &frame) != NO_VM_FRAME)
            known++;
        else if (link)
            walk->runs_tried += walk_from_higher_sps(walk, frame);
        else
            walk->runs_tried += walk_from(walk, frame) != NO_VM_FRAME;
    }
}

static void walk_all(struct walk *walk)
{
    const struct snapshot *snapshot = walk->stepper.snapshot;
    const struct architecture *architecture = snapshot->architecture;
    const struct registers *registers = &snapshot->registers;
    struct java_frame frame = {registers->value[architecture->pc],
                               registers->value[architecture->sp],
                               registers->value[architecture->fp], .is_interrupted = true};
    uint64_t sp = frame.sp;
    if (jvm_has_code_at(walk->stepper.jvm, frame.pc))
        walk_from(walk, frame);
    else if (read_thread_anchor(walk, sp, &frame))
        walk->stack->first = walk_from(walk, frame);
    else
        search_from(walk, sp);
    for (unsigned index = 0; index < walk->unanchored->len; index++)
        search_from(walk, g_array_index(walk->unanchored, uint64_t, index));
}

static void clear(struct vm_stack *stack)
{
    g_array_set_size(stack->frames, 0);
    g_array_set_size(stack->calls, 0);
    stack->first = NO_VM_FRAME;
}

void java_walk(struct jvm *jvm, const struct snapshot *snapshot, const struct java_copy *copy,
               struct vm_stack *stack)
{
    stack->code = jvm->code;
    stack->wants_retake = false;
    java_cache_begin(&jvm->cache, copy->collections);
    for (unsigned round = 0; round < MAX_ROUNDS; round++) {
        g_autoptr(GHashTable) frames_by_sp = g_hash_table_new(NULL, NULL);
        g_autoptr(GArray) unanchored = g_array_new(false, false, sizeof(uint64_t));
        struct java_stepper stepper = {jvm, snapshot, .memory = snapshot->ranges[0]};
        clear(stack);
        walk_all(&(struct walk){stepper, copy, stack, frames_by_sp, .unanchored = unanchored});
        if (java_cache_confirm(&jvm->cache, jvm->memory, jvm->copy_layout.collections_address))
            return;
        stack->wants_retake = true;
    }
    clear(stack);
}
