/* The C library and its dynamic loader: trampolines, and the places where a stack begins. */
#include <dwarf.h>

#include "lib/elf/segments.h"
#include "sampler/unwind/rule_builder.h"
#include "sampler/unwind/runtimes/runtime.h"

enum {
    MAX_MOVE_BYTES = 7, /* of the instruction that loads the number of a system call */
    CLONE_TAIL_BYTES = 32,
    PLT_WORDS = 2, /* that the first entry of a PLT pushes for the loader: a slot, and the link */
};

/* A thread may also stop at the second instruction of a signal trampoline, its system call. */
static enum trampoline find_trampoline(const struct module *module, uint64_t address)
{
    const struct architecture *architecture = module->architecture;
    struct memory_range code = segments_bytes_at(module->file, address);
    if (code.length < architecture->call_instruction_bytes ||
        memcmp(code.bytes, architecture->call_instruction, architecture->call_instruction_bytes) !=
            0)
        return architecture->trampoline(code);
    for (unsigned back = 1; back <= MAX_MOVE_BYTES; back++)
        if (architecture->trampoline(segments_bytes_at(module->file, address - back)) ==
            TRAMPOLINE_SIGNAL_RETURN)
            return TRAMPOLINE_SIGNAL_RETURN;
    return TRAMPOLINE_NONE;
}

/* On AArch64, glibc's tables for lazy binding do not count what the PLT has pushed. So they begin
 * with a return address that lies above the CFA. Only that tells them: the functions have no names
 * in a stripped loader, and a static program has copies of its own. */
static bool omits_plt_words(struct module *module, uint64_t address)
{
    const struct architecture *architecture = module->architecture;
    struct symbol function = module_function(module, address);
    struct rule early = rule_build(
        module->eh_frame, function.address + architecture->instruction_bytes, architecture);
    rule_deinit(&early);
    for (unsigned index = 0; early.kind == RULE_SIMPLE && index < early.save_count; index++)
        if (early.saves[index].number == architecture->pc)
            return function.bytes && early.saves[index].words_from_cfa == PLT_WORDS - 1;
    return false;
}

/* Of the rest that those functions save, a caller needs only the frame pointer. */
static void add_plt_words(const struct architecture *architecture, struct rule *rule)
{
    const int word_bytes = (int)architecture->word_bytes;
    struct frame_layout frame = {.cfa_register = rule->cfa_register,
                                 .cfa_offset = rule->cfa_offset};
    if (rule->kind == RULE_GENERAL) {
        const Dwarf_Op *cfa = rule->general->cfa.operations;
        if (rule->general->cfa.count != 1 || cfa->atom != DW_OP_bregx ||
            cfa->number >= architecture->pc)
            return;
        frame =
            (struct frame_layout){.cfa_register = cfa->number, .cfa_offset = (int32_t)cfa->number2};
    }
    frame.cfa_offset += (int64_t)PLT_WORDS * word_bytes;
    if (frame.cfa_offset > 0)
        frame.saved_at[architecture->pc] = -word_bytes;
    else
        frame.return_register = architecture->link_register;
    if (frame.cfa_register == architecture->fp)
        frame.saved_at[architecture->fp] = (int32_t)-frame.cfa_offset;
    rule_replace(rule, rule_for_layout(architecture, &frame));
    rule->overrules_table = true;
}

/* A trampoline may have no table, or a wrong one. Any module may have a trampoline of its own. */
static void amend_rule(struct module *module, uint64_t address, bool in_eh_frame, struct rule *rule)
{
    if (rule_is_signal_frame(rule) && rule->general->registers[0].count > 0)
        return;
    const struct architecture *architecture = module->architecture;
    if (architecture->link_register && in_eh_frame &&
        (rule->kind == RULE_SIMPLE || rule->kind == RULE_GENERAL) && !rule->overrules_table &&
        omits_plt_words(module, address))
        add_plt_words(architecture, rule);
    enum trampoline trampoline = find_trampoline(module, address);
    if (trampoline == TRAMPOLINE_SIGNAL_RETURN)
        rule_replace(rule, rule_for_signal_return(architecture));
    else if (trampoline == TRAMPOLINE_COROUTINE_EXIT)
        rule_replace(rule, (struct rule){.kind = RULE_COROUTINE_EXIT});
}

/* Returns the first address with no caller in the instructions after clone's system call, or 0. */
static uint64_t find_thread_start(const struct cursor *cursor)
{
    const struct code *code = cursor->code;
    uint64_t pc = cursor_pc(cursor);
    for (uint64_t address = pc; address < pc + CLONE_TAIL_BYTES;
         address += cursor->architecture->call_instruction_bytes)
        if (code->rule(code->context, address).kind == RULE_OUTERMOST)
            return address;
    return 0;
}

/* On x86, glibc's tables have a gap from the system call in clone to where the parent and the child
 * part. So the parent is unwound as if it were still before that call. With a link register they
 * describe the parent there, so the child is unwound as if it had got further. */
static void begin(struct cursor *cursor)
{
    const struct architecture *architecture = cursor->architecture;
    enum clone_side side = cursor->snapshot->clone_side;
    uint64_t *pc = &cursor->registers.value[architecture->pc];
    if (side == CLONE_PARENT_SIDE && !architecture->link_register)
        *pc -= architecture->call_instruction_bytes + 1;
    else if (side == CLONE_CHILD_SIDE && architecture->link_register)
        *pc = find_thread_start(cursor) ?: *pc;
}

/* A child in that gap has no caller. Neither has the loader's entry point, which keeps the stack
 * pointer within one unit of alignment of where exec left it. */
static bool is_outermost(const struct cursor *cursor)
{
    const struct snapshot *snapshot = cursor->snapshot;
    return (cursor->interrupted && snapshot->clone_side == CLONE_CHILD_SIDE) ||
           snapshot->initial_sp - cursor_sp(cursor) <= cursor->architecture->stack_alignment_bytes;
}

const struct runtime runtime_libc = {
    .amend_rule = amend_rule,
    .begin = begin,
    .is_outermost = is_outermost,
};
