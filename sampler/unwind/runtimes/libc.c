/* The C library and its dynamic loader: trampolines, and the places where a stack begins. */
#include "lib/elf/segments.h"
#include "sampler/unwind/rule_builder.h"
#include "sampler/unwind/runtimes/runtime.h"

enum {
    MAX_MOVE_BYTES = 7 /* of the instruction that loads the number of a system call */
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

/* A trampoline may have no table, or a wrong one. Any module may have a trampoline of its own. */
static void amend_rule(struct module *module, uint64_t address, bool in_eh_frame G_GNUC_UNUSED,
                       struct rule *rule)
{
    if (rule_is_signal_frame(rule) && rule->general->registers[0].count > 0)
        return;
    const struct architecture *architecture = module->architecture;
    enum trampoline trampoline = find_trampoline(module, address);
    if (trampoline == TRAMPOLINE_SIGNAL_RETURN)
        rule_replace(rule, rule_for_signal_return(architecture));
    else if (trampoline == TRAMPOLINE_COROUTINE_EXIT)
        rule_replace(rule, (struct rule){.kind = RULE_COROUTINE_EXIT});
}

/* glibc's tables have a gap from the system call in clone to where the parent and the child part.
 * So the parent is unwound as if it were still before that call. */
static void begin(struct cursor *cursor)
{
    const struct architecture *architecture = cursor->architecture;
    if (cursor->snapshot->clone_side == CLONE_PARENT_SIDE)
        cursor->registers.value[architecture->pc] -= architecture->call_instruction_bytes + 1;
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
