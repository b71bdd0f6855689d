/* What an architecture can find out by reading machine code, in terms that hold for all of them.
 * As in DWARF, a frame's CFA (canonical frame address) is the caller's stack pointer. */
#pragma once

#include "lib/arch/registers.h"
#include "lib/base/memory_range.h"

/* How far a function's frame pointer lies above its stack pointer at some instruction. */
struct frame_size {
    uint64_t bytes;
    bool exact; /* false if the function aligns its stack, uses alloca, or has no prologue */
};

/* The instruction before a return address. */
struct call_site {
    enum {
        CALL_NONE,
        CALL_INDIRECT,
        CALL_DIRECT,
    } kind;
    uint64_t target; /* of a direct call */
};

/* A direct call in a function, or a direct jump out of it. */
struct function_exit {
    uint64_t target;
    uint64_t return_address; /* 0 for a jump */
};

/* Where a frame keeps its caller's registers. The CFA is cfa_register plus cfa_offset. */
struct frame_layout {
    unsigned cfa_register;
    int64_t cfa_offset;
    uint64_t kept; /* a REGISTER_BIT for each register that still holds the caller's value */
    /* Offsets from the CFA, or 0 if not saved. That of the pc locates the return address. */
    int32_t saved_at[REGISTER_LIMIT];
    unsigned return_register; /* holds the return address, or is 0 if that is saved */
    struct frame_size size;   /* only if cfa_register is the frame pointer */
    bool returns_at_cfa;    /* it is known to leave the stack pointer there, and pop no arguments */
    bool entry_is_inferred; /* the layout counts from a place that only looks like a prologue */
    /* A function that aligns or switches its stack may save the CFA. Then the register and the
     * offset give the address of a word, and the CFA is that word plus the adjustment. */
    bool cfa_is_saved;
    int32_t cfa_adjustment;
    uint64_t saved_from_word; /* a REGISTER_BIT for each saved_at that counts from that address */
};

/* The rest of a process's code, for generated code, which may jump anywhere. */
struct distant_code {
    const void *context;
    /* Up to length bytes, in the buffer or elsewhere. */
    struct memory_range (*read)(const void *context, uint64_t address, uint8_t *buffer,
                                size_t length);
    /* Returns false unless a table gives the layout at that address. */
    bool (*find_layout)(const void *context, uint64_t address, struct frame_layout *frame);
};

/* A place in code that has no call-frame table, whose frame layout is wanted. */
struct frame_query {
    struct memory_range code; /* around pc */
    uint64_t pc;
    bool follows_call;     /* pc is a return address */
    uint64_t entry;        /* where a call enters the function, or 0 if that is not known */
    uint64_t function_end; /* or 0 */
    /* Asks instead about a host: a function that makes a frame, and whose only way on is a
     * jump to its argument. The layout is that at the jump, and counts from the stack pointer. */
    bool is_for_host;
    const struct distant_code *distant; /* or NULL */
};

/* Where Go's calling convention keeps things, in bytes above a frame's stack pointer. */
struct go_frame {
    uint64_t cfa; /* 0 while the return address is in the link register */
    uint64_t return_address;
    uint64_t first_argument; /* its place on the stack, also if it comes in a register */
};

/* Code that a function returns to, although that code did not call it. */
enum trampoline {
    TRAMPOLINE_NONE,
    TRAMPOLINE_SIGNAL_RETURN,
    TRAMPOLINE_COROUTINE_EXIT, /* ends a coroutine that makecontext has made */
};

/* A stub in a procedure linkage table (PLT). */
struct plt_stub {
    enum {
        STUB_NONE,
        STUB_BY_SLOT,       /* it jumps through the word at the address `key` */
        STUB_BY_RELOCATION, /* it asks the loader to bind the PLT's relocation of index `key` */
    } kind;
    uint64_t key;
    unsigned bytes;
};

/* One line of a disassembly. */
struct instruction {
    uint64_t address;
    uint32_t bytes;
    bool calls;
    bool ends_flow;   /* execution never goes on to the next instruction */
    const char *text; /* in the syntax of the GNU assembler */
    uint64_t target;  /* of a direct call or jump, or else 0 */
};
