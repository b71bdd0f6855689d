#include "sampler/kernel_stack.h"

#include <string.h>

/* Parts of the names of functions that switch threads, take an interrupt or return to user space.
 * The kernel itself leaves out schedule() and its like. */
static const char *const switching_names[] = {
    "exit_to_user",  "exit_work",        "irqentry_exit", "cond_resched",     "preempt_schedule",
    "sysvec_",       "common_interrupt", "__switch_to",   "do_notify_resume", "work_pending",
    "el1_interrupt", "el1h_64_irq",      "arm64_preempt", "rcu_all_qs",       "might_resched",
};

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

/* A line is "[<0>] name+0x1d/0x2a0 [module]". One place is left free, for a page fault. */
static void add_lines(struct kernel_stack *stack, const char *text)
{
    const char *const mark = ">] ";
    while (stack->depth < RECORD_MAX_KERNEL_DEPTH - 1 && (text = strstr(text, mark))) {
        text += strlen(mark);
        char *name = stack->names[stack->depth];
        if (parse_kernel_name(text, name) && (stack->depth > 0 || !only_switches(name)))
            stack->depth++;
    }
}

void kernel_stack_build(struct kernel_stack *stack, const char *text, enum kernel_entry entry)
{
    stack->depth = 0;
    add_lines(stack, text);
    if (stack->depth > 0 && strstr(stack->names[stack->depth - 1], "exc_page_fault"))
        entry = ENTRY_PAGE_FAULT;
    if (entry == ENTRY_NONE)
        stack->depth = 0;
    if (entry == ENTRY_PAGE_FAULT)
        g_strlcpy(stack->names[stack->depth++], RECORD_PAGE_FAULT, KERNEL_NAME_BYTES);
}
