/* A Go runtime in one process: what its goroutines' states are called, where their stacks lead, and
 * what they wait for. */
#pragma once

#include "sampler/unwind/runtimes/go/goroutines.h"

enum {
    GO_WAITING_FUNCTIONS = 3
};

struct go_program {
    struct go_table table;
    struct go_layout layout;
    const struct architecture *architecture;
    uint64_t bias;
    struct memory memory;
    /* Only for program.c: */
    GHashTable *steps;                           /* by pc */
    GHashTable *state_names;                     /* by status and reason */
    uint64_t object_words[GO_WAITING_FUNCTIONS]; /* a bit for each word of the frame */
};

/* NULL if go_layout_find fails. The file must outlive the result. */
struct go_program *go_program_create(const struct elf_file *file, struct memory memory,
                                     uint64_t bias);
void go_program_destroy(struct go_program *program);

/* As in the runtime's own dump. It lives as long as the program. */
const char *go_program_state_name(struct go_program *program, const struct goroutine *goroutine);

struct goroutine_stack {
    enum stack_end end;
    bool
        is_runtimes; /* the runtime started the goroutine, and it runs none of the program's code */
    uint64_t object; /* the address of the lock or the channel that it waits for, or 0 */
    uint64_t creator; /* an address in the `go` statement, or 0 */
    unsigned depth;
    uint64_t addresses[RECORD_MAX_STACK_DEPTH]; /* as in struct call_stack */
};

/* The stack has no frames unless the goroutine kept still, and the copy has its stack pointer. */
void go_program_unwind(struct go_program *program, const struct goroutine_copy *copy,
                       struct goroutine_stack *stack);
