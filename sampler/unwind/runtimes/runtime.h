/* The interface of a language runtime: what it does to stacks that its call-frame tables do not
 * tell. To add a runtime, define a struct runtime in a new file of this folder, and add it to the
 * table in runtimes.c. A function that a runtime does not need is NULL. */
#pragma once

#include "sampler/target/modules/loaded_segments.h"
#include "sampler/target/modules/module.h"
#include "sampler/unwind/cursor.h"
#include "sampler/unwind/runtimes/interpreter.h"

struct runtime {
    /* Whether a module holds its code. If this is NULL, any module may. */
    bool (*is_in_file)(const struct elf_file *file);
    /* The same for a program whose file is not open. It may miss one that is_in_file finds. */
    bool (*is_in_memory)(const struct loaded_segments *segments);
    /* It runs calls on another stack than the caller's, and its frame pointers lead across. */
    bool switches_stacks;
    /* Where they do not, this asks the runtime, while the thread is still and its stacks are being
     * copied. It is called again after each further one, until its answer has an owner. */
    struct left_stack (*find_left_stack)(const struct snapshot *snapshot, struct memory memory);
    /* It keeps a script's frames outside the native stack. */
    const struct interpreter_type *interpreter;

    /* Corrects the rule for an address of such a module, before it is cached. The rule came from
     * .eh_frame if in_eh_frame is true, and otherwise from .debug_frame or from no table. */
    void (*amend_rule)(struct module *module, uint64_t address, bool in_eh_frame,
                       struct rule *rule);

    /* The rest are asked about the stacks of every process. */
    /* Corrects the innermost frame, before the first step. */
    void (*begin)(struct cursor *cursor);
    /* Takes the step by a RULE_STACK_SWITCH or a RULE_INJECTED that it has made, unless it returns
     * false and leaves that to the usual ways. */
    bool (*step)(struct cursor *cursor, uint64_t address, enum stack_end *end);
    /* Whether a frame that has no rule is known to have no caller. */
    bool (*is_outermost)(const struct cursor *cursor);
    /* Whether a frame has overwritten the caller's registers, which a general rule has just read.
     */
    bool (*has_lost_caller)(const struct cursor *cursor, const struct general_rule *rule,
                            const struct registers *caller);
    /* For a frame that no other way leads out of: whether it runs in a frame of the runtime, which
     * has jumped to it. The layout counts from the cursor's stack pointer. */
    bool (*find_host)(const struct cursor *cursor, struct frame_layout *frame);
};
