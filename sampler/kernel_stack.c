#include "sampler/kernel_stack.h"

#include <string.h>

enum {
    /* As many as the kernel gives. That leaves a place for a page fault. */
    MAX_LINES = RECORD_MAX_KERNEL_DEPTH - 1
};

/* Parts of the names of functions that switch threads, take an interrupt or return to user space.
 * The kernel itself leaves out schedule() and its helpers. */
static const char *const switching_names[] = {
    "exit_to_user",  "exit_work",        "irqentry_exit", "cond_resched",     "preempt_schedule",
    "sysvec_",       "common_interrupt", "__switch_to",   "do_notify_resume", "work_pending",
    "el1_interrupt", "el1h_64_irq",      "arm64_preempt", "rcu_all_qs",       "might_resched",
};

/* How the names begin through which user code enters the kernel. */
static const char *const entry_names[] = {"entry_", "asm_", "ret_from_", "el0"};

static bool is_entry(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(entry_names); index++)
        if (g_str_has_prefix(name, entry_names[index]))
            return true;
    return false;
}

static bool only_switches(const char *name)
{
    for (size_t index = 0; index < G_N_ELEMENTS(switching_names); index++)
        if (strstr(name, switching_names[index]))
            return true;
    return false;
}

bool parse_kernel_name(const char *text, char name[KERNEL_NAME_BYTES])
{
    size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.$");
    if (length == 0 || g_ascii_isdigit(*text))
        return false;
    g_strlcpy(name, text, MIN(length + 1, KERNEL_NAME_BYTES));
    return true;
}

/* A line is "[<0>] name+0x1d/0x2a0 [module]". Returns how many lines it read. */
static unsigned add_lines(struct kernel_stack *stack, const char *text)
{
    const char *const mark = ">] ";
    unsigned lines = 0;
    for (; lines < MAX_LINES && (text = strstr(text, mark)); lines++) {
        text += strlen(mark);
        char *name = stack->names[stack->depth];
        if (parse_kernel_name(text, name) && (stack->depth > 0 || !only_switches(name)))
            stack->depth++;
    }
    return lines;
}

/* On AArch64 the outermost names are the same for every exception. One of the next few tells an
 * abort of a data access or of an instruction fetch. */
static bool entered_by_fault(const struct kernel_stack *stack)
{
    for (unsigned depth = stack->depth; depth-- > 0 && is_entry(stack->names[depth]);) {
        const char *name = stack->names[depth];
        if (g_str_equal(name, "el0_da") || g_str_equal(name, "el0_ia") ||
            (depth == stack->depth - 1 && strstr(name, "exc_page_fault")))
            return true;
    }
    return false;
}

void kernel_stack_build(struct kernel_stack *stack, const char *text, enum kernel_entry entry)
{
    stack->depth = 0;
    /* The kernel walks the stack even if the thread runs meanwhile, and then gives wrong frames. */
    if (add_lines(stack, text) < MAX_LINES && stack->depth > 0 &&
        !is_entry(stack->names[stack->depth - 1]))
        stack->depth = 0;
    if (entered_by_fault(stack))
        entry = ENTRY_PAGE_FAULT;
    if (entry == ENTRY_NONE)
        stack->depth = 0;
    if (entry == ENTRY_PAGE_FAULT)
        g_strlcpy(stack->names[stack->depth++], RECORD_PAGE_FAULT, KERNEL_NAME_BYTES);
}
