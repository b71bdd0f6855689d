#include "sampler/unwind/runtimes/java/step.h"

/* The slots that an interpreted frame has on every machine, in bytes from its frame pointer. */
enum {
    SLOT_RETURN = JAVA_WORD,
    SLOT_SENDER_SP = -1 * JAVA_WORD, /* the caller's, before an adapter made room for arguments */
    SLOT_METHOD = -3 * JAVA_WORD,
    LINK_BYTES = 2 * JAVA_WORD,
};

enum {
    SEARCHED_FRAME_BYTES = 4096,
    /* A caller that no rule gives is believed if so many frames follow it. */
    CONFIRMING_STEPS = 4,
    MAX_PUSHED_WORDS = 4,
};

uint64_t java_stack_word(const struct java_stepper *stepper, uint64_t address)
{
    uint64_t word = 0;
    memory_range_read(&stepper->memory, address, &word, sizeof word);
    return word;
}

uint64_t java_return_address(const struct java_stepper *stepper, uint64_t address)
{
    return java_stack_word(stepper, address) & ~stepper->snapshot->signature_mask;
}

static const struct java_machine *machine_of(const struct java_stepper *stepper)
{
    return stepper->jvm->layout.machine;
}

static uint64_t register_value(const struct java_stepper *stepper, unsigned number)
{
    const struct java_machine *machine = machine_of(stepper);
    const struct registers *registers = &stepper->snapshot->registers;
    if (number == SENDER_SP)
        number = stepper->jvm->layout.version == 17 ? machine->sender_sp_in_17 : machine->sender_sp;
    return registers->known & REGISTER_BIT(number) ? registers->value[number] : 0;
}

static uint64_t fixed_frame_bytes(const struct java_stepper *stepper)
{
    return (uint64_t)-machine_of(stepper)->lowest_slot * JAVA_WORD;
}

static uint64_t read_stack_pointer(const struct java_stepper *stepper, uint64_t base, int slot)
{
    uint64_t word = java_stack_word(stepper, base + slot);
    return stepper->is_frozen ? base + word * JAVA_WORD : word;
}

static const struct java_method *find_method(const struct java_stepper *stepper, uint64_t address)
{
    const struct java_method *method = java_method_find(stepper->jvm, address);
    return method && !java_cache_may_be_newer(&stepper->jvm->cache, &method->entry) ? method : NULL;
}

static struct java_frame caller_by_fp(const struct java_stepper *stepper, uint64_t fp, uint64_t sp)
{
    return (struct java_frame){java_return_address(stepper, fp + SLOT_RETURN), sp,
                               .fp = read_stack_pointer(stepper, fp, 0)};
}

/* Such a caller's sp may lie below its callee's frame. Only its frame pointer is needed, so it is
 * given the lowest sp that keeps the frames in order. */
static bool reserves_operands(const struct java_stepper *stepper, uint64_t pc)
{
    if (!machine_of(stepper)->reserves_operands)
        return false;
    const struct java_site *site =
        java_site_find(stepper->jvm, stepper->snapshot->architecture, pc, true);
    return pc == stepper->jvm->call_stub_return || (site && site->blob->kind == BLOB_INTERPRETER);
}

/* running is the address of the bytecode, if a register may have a later one than the frame. */
static bool read_interpreted(const struct java_stepper *stepper, uint64_t fp, uint64_t running,
                             struct java_step *step)
{
    struct java_frame caller =
        caller_by_fp(stepper, fp, read_stack_pointer(stepper, fp, SLOT_SENDER_SP));
    if (reserves_operands(stepper, caller.pc))
        caller.sp = fp + LINK_BYTES;
    /* The outermost frame of a chunk has no caller there. */
    if (fp % JAVA_WORD != 0 ||
        (!stepper->is_frozen && (caller.sp <= fp || !jvm_has_code_at(stepper->jvm, caller.pc))))
        return false;
    const struct java_method *method =
        find_method(stepper, java_stack_word(stepper, fp + SLOT_METHOD));
    if (!method)
        return false;
    uint64_t saved = java_stack_word(stepper, fp + machine_of(stepper)->bytecode_slot * JAVA_WORD);
    uint64_t offset = saved - method->bytecodes;
    if (method->bytecode_count ? offset >= method->bytecode_count : saved && offset)
        return false;
    if (running - method->bytecodes < method->bytecode_count)
        offset = running - method->bytecodes;
    step->interpreted = (struct java_scope){method, (int32_t)offset};
    step->locals = read_stack_pointer(stepper, fp, machine_of(stepper)->locals_slot * JAVA_WORD);
    step->caller = caller;
    return true;
}

/* Unless room is reserved there, nothing stale lies between an interpreted frame's sp and its frame
 * pointer. So the first place that looks like such a frame is its own. */
static bool step_interpreted(const struct java_stepper *stepper, const struct java_frame *frame,
                             struct java_step *step)
{
    if (!frame->fp_is_guess || machine_of(stepper)->reserves_operands)
        return frame->fp >= frame->sp && read_interpreted(stepper, frame->fp, 0, step);
    for (uint64_t above = fixed_frame_bytes(stepper); above < SEARCHED_FRAME_BYTES;
         above += JAVA_WORD)
        if (read_interpreted(stepper, frame->sp + above, 0, step))
            return true;
    return false;
}

static void step_by_layout(const struct java_stepper *stepper, const struct java_frame *frame,
                           struct java_step *step)
{
    const struct java_site *site = step->site;
    uint64_t cfa = (site->counts_from_fp ? frame->fp : frame->sp) + site->cfa_offset;
    if (site->return_register ? !frame->is_interrupted || cfa < frame->sp : cfa <= frame->sp)
        return;
    uint64_t slot = cfa + site->saved_fp_offset;
    bool is_saved = site->saved_fp_offset && slot >= frame->sp;
    step->caller = (struct java_frame){
        .pc = site->return_register ? register_value(stepper, site->return_register) &
                                          ~stepper->snapshot->signature_mask
                                    : java_return_address(stepper, cfa + site->return_offset),
        .sp = cfa,
        .fp = is_saved ? read_stack_pointer(stepper, slot, 0) : frame->fp,
        .fp_is_guess = !is_saved && (frame->fp_is_guess || !site->keeps_fp),
    };
}

/* The call stub's frame points to a JavaCallWrapper in the frame of its caller. */
static bool step_call_stub(const struct java_stepper *stepper, const struct java_frame *frame,
                           struct java_step *step)
{
    const struct java_layout *layout = &stepper->jvm->layout;
    uint64_t wrapper =
        java_stack_word(stepper, frame->fp + layout->machine->call_wrapper_slot * JAVA_WORD);
    step->caller = caller_by_fp(stepper, frame->fp, frame->fp + LINK_BYTES);
    step->anchor = wrapper + layout->anchor.in_call_wrapper;
    return frame->fp >= frame->sp && wrapper - frame->fp < SEARCHED_FRAME_BYTES;
}

static const struct java_site *find_site(const struct java_stepper *stepper,
                                         const struct java_frame *frame)
{
    const struct architecture *architecture = stepper->snapshot->architecture;
    const struct java_site *site =
        java_site_find(stepper->jvm, architecture, frame->pc, !frame->is_interrupted);
    if (!site || frame->is_interrupted)
        return site;
    const struct java_blob *blob = site->blob;
    if (frame->pc != blob->deopt_handlers[0] && frame->pc != blob->deopt_handlers[1])
        return site->is_possible || frame->is_anchored ? site : NULL;
    uint64_t original = java_stack_word(stepper, frame->sp + blob->original_pc_offset);
    site = java_site_find(stepper->jvm, architecture, original, true);
    return site && site->blob == blob ? site : NULL;
}

/* On x86, the stub of the barrier at a method's entry restores its frame pointer from the stack, so
 * its instructions do not show its layout. It is known by the -1 that it pushes before it sets that
 * pointer. */
static void step_entry_barrier(const struct java_stepper *stepper, const struct java_frame *frame,
                               struct java_step *step)
{
    uint64_t fp = frame->fp;
    if (fp - frame->sp < SEARCHED_FRAME_BYTES &&
        java_stack_word(stepper, fp + JAVA_WORD) == UINT64_MAX)
        step->caller =
            (struct java_frame){java_stack_word(stepper, fp + LINK_BYTES),
                                fp + LINK_BYTES + JAVA_WORD, .fp = java_stack_word(stepper, fp)};
}

static bool step_caller(const struct java_stepper *stepper, const struct java_frame *frame,
                        struct java_step *step)
{
    *step = (struct java_step){.site = find_site(stepper, frame)};
    if (!step->site)
        return false;
    if (frame->pc == stepper->jvm->call_stub_return)
        return step_call_stub(stepper, frame, step);
    if (step->site->blob->kind == BLOB_INTERPRETER)
        return step_interpreted(stepper, frame, step);
    if (step->site->has_layout)
        step_by_layout(stepper, frame, step);
    if (!step->site->has_layout || step->caller.pc == UINT64_MAX)
        step_entry_barrier(stepper, frame, step);
    return true;
}

bool java_leads_on(const struct java_stepper *stepper, struct java_frame frame)
{
    for (unsigned count = 0; count < CONFIRMING_STEPS; count++) {
        struct java_step step;
        if (frame.pc && frame.pc == stepper->jvm->copy_layout.return_barrier)
            return true;
        if (!step_caller(stepper, &frame, &step))
            return false;
        if (step.anchor)
            return true;
        frame = step.caller;
    }
    return true;
}

static uint64_t operand_value(const struct java_stepper *stepper, struct java_operand operand)
{
    uint64_t value = register_value(stepper, operand.number) + operand.offset;
    return operand.kind == OPERAND_WORD ? java_stack_word(stepper, value) : value;
}

/* For code without a whole frame, which has its caller in one of a few places. */
static bool choose_caller(const struct java_stepper *stepper, const struct java_frame *frame,
                          enum java_stage stage, struct java_step *step)
{
    const struct java_caller_place *places = machine_of(stepper)->callers[stage];
    for (unsigned index = 0; index < MAX_CALLER_PLACES && places[index].pc.kind; index++) {
        struct java_frame caller = {
            operand_value(stepper, places[index].pc) & ~stepper->snapshot->signature_mask,
            operand_value(stepper, places[index].sp),
            .fp = operand_value(stepper, places[index].fp),
        };
        if (places[index].sp.number == stepper->snapshot->architecture->sp)
            caller.sp += step->site->pushed_bytes;
        if (reserves_operands(stepper, caller.pc))
            caller.sp = frame->sp;
        if (caller.sp - frame->sp < SEARCHED_FRAME_BYTES && java_leads_on(stepper, caller)) {
            step->caller = caller;
            return true;
        }
    }
    return false;
}

/* A method is entered with itself and its caller's sp in registers. */
static bool step_interrupted_interpreter(const struct java_stepper *stepper,
                                         const struct java_frame *frame, struct java_step *step)
{
    const struct java_machine *machine = machine_of(stepper);
    uint64_t fp = frame->fp, method = register_value(stepper, machine->method);
    enum java_stage stage = step->site->stage;
    if (stage == STAGE_ENTRY || stage == STAGE_FILLING)
        step->interpreted = (struct java_scope){find_method(stepper, method), -1};
    if (choose_caller(stepper, frame, stage, step))
        return true;
    if (stage != STAGE_BODY && (stage != STAGE_EXIT || machine->reserves_operands))
        return false;
    if (fp - frame->sp >= fixed_frame_bytes(stepper))
        return fp > frame->sp &&
               read_interpreted(stepper, fp, register_value(stepper, machine->bytecode), step);
    if (machine->reserves_operands)
        return false;
    step->interpreted = (struct java_scope){find_method(stepper, method), -1};
    step->caller = caller_by_fp(stepper, fp,
                                fp == frame->sp ? register_value(stepper, SENDER_SP)
                                                : java_stack_word(stepper, fp + SLOT_SENDER_SP));
    return true;
}

/* Adapters and dispatch stubs end with a jump, so their instructions show no layout. */
static void step_without_layout(const struct java_stepper *stepper, const struct java_frame *frame,
                                struct java_step *step)
{
    uint64_t sp = frame->sp, fp = frame->fp;
    if (choose_caller(stepper, frame, STAGE_JUMPING, step))
        return;
    /* The frame pointer is a stub's own if it lies within the stub's frame size, or if no other
     * return address lies below it. */
    struct java_frame caller = caller_by_fp(stepper, fp, fp + LINK_BYTES);
    bool is_own = fp - sp < SEARCHED_FRAME_BYTES;
    const struct java_blob *blob = step->site->blob;
    bool fits = blob->kind == BLOB_STUBS && fp - sp < blob->frame_bytes;
    for (uint64_t slot = sp; is_own && !fits && slot < fp; slot += JAVA_WORD)
        is_own = !jvm_has_code_at(stepper->jvm, java_return_address(stepper, slot));
    if (is_own && java_leads_on(stepper, caller))
        step->caller = caller;
}

/* Away from safepoints, compiled code may push a few words, as C1 does for a subtype check. */
static void step_over_pushed_words(const struct java_stepper *stepper,
                                   const struct java_frame *frame, struct java_step *step)
{
    for (unsigned words = 1; words <= MAX_PUSHED_WORDS; words++) {
        struct java_frame moved = *frame;
        struct java_step trial = *step;
        moved.sp += words * JAVA_WORD;
        step_by_layout(stepper, &moved, &trial);
        if (java_leads_on(stepper, trial.caller)) {
            *step = trial;
            return;
        }
    }
}

static bool step_interrupted(const struct java_stepper *stepper, const struct java_frame *frame,
                             struct java_step *step)
{
    *step = (struct java_step){.site = find_site(stepper, frame)};
    if (!step->site)
        return false;
    if (step->site->blob->kind == BLOB_INTERPRETER)
        return step_interrupted_interpreter(stepper, frame, step);
    if (step->site->has_layout)
        step_by_layout(stepper, frame, step);
    else
        step_without_layout(stepper, frame, step);
    return true;
}

bool java_step(const struct java_stepper *stepper, const struct java_frame *frame,
               struct java_step *step)
{
    if (!(frame->is_interrupted ? step_interrupted : step_caller)(stepper, frame, step))
        return false;
    const struct java_site *site = step->site;
    if (site->blob->kind == BLOB_METHOD && site->has_layout && !site->is_recorded &&
        !stepper->is_frozen && !jvm_has_code_at(stepper->jvm, step->caller.pc))
        step_over_pushed_words(stepper, frame, step);
    return true;
}
