/* The kernel's part of a thread's stack, from the text of its stack and wchan files in procfs. */
#pragma once

#include "lib/record/record.h"

enum {
    KERNEL_NAME_BYTES = 128 /* a longer name is cut */
};

struct kernel_stack {
    unsigned depth;
    char names[RECORD_MAX_KERNEL_DEPTH][KERNEL_NAME_BYTES]; /* innermost first */
};

/* Why a thread is in the kernel, as far as its registers and its state tell. */
enum kernel_entry {
    ENTRY_NONE, /* it was only interrupted */
    ENTRY_PAGE_FAULT,
    ENTRY_OTHER, /* it is in a system call, or blocked */
};

/* Takes the text of /proc/TID/stack, which may be empty. It leaves out the frames that only show
 * how the thread was taken off its core, and all of a stack that does not lead back to user code. A
 * page fault has RECORD_PAGE_FAULT as its outermost frame.
 */
void kernel_stack_build(struct kernel_stack *stack, const char *text, enum kernel_entry entry);

/* Copies the function's name from the start of a text. False if it has none, as in "0". */
bool parse_kernel_name(const char *text, char name[KERNEL_NAME_BYTES]);
