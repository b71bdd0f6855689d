/* Names the frames of a script, and finds their places among the native frames. */
#pragma once

#include "sampler/unwind/runtimes/interpreter.h"
#include "sampler/unwind/unwind.h"

struct script_call {
    const struct script_code *code; /* NULL if it was gone before it could be read */
    uint32_t line;                  /* at least the code's first */
    unsigned caller; /* the index of the nearest native frame outside it, or the stack's depth */
};

struct script_calls {
    GHashTable *codes; /* by identity; a fork's code has the same as its parent's */
    size_t code_bytes;
    unsigned count;
    struct script_call calls[MAX_SCRIPT_FRAMES]; /* innermost first */
};

void script_calls_init(struct script_calls *calls);
void script_calls_deinit(struct script_calls *calls);

/* Replaces the calls; script may be NULL. It reads new code through the thread, or through the
 * process if the thread is gone. If the script's frames were cut, it cuts the native stack there
 * too. */
void script_calls_find(struct script_calls *calls, const struct script_stack *script, pid_t tid,
                       pid_t pid, struct call_stack *stack);
