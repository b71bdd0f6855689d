#include "sampler/unwind/runtimes/java/machine.h"

/* As numbered in DWARF. */
enum {
    RAX = 0,
    RBX = 3,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    R11 = 11,
    R13 = 13,
};

enum {
    EXIT_BYTES = 48 /* from `leave` to the return */
};

/* `push %rax; push %rbp`, which the three bytes of `mov %rsp, %rbp` follow. */
#define PROLOGUE "\x50\x55\x48"
#define PROLOGUE_BYTES 5

/* `leave`, and the start of what follows it. */
static const char *const exits[] = {
    "\xc9\x41\x5d",     /* the return address is popped into %r13, */
    "\xc9\x5f",         /* or into %rdi after a native method; */
    "\xc9\x41\xc6\x87", /* version 25 first clears a flag of the thread */
};

static uint64_t find_bytes(struct memory_range code, const char *bytes)
{
    const uint8_t *found =
        code.length ? memmem(code.bytes, code.length, bytes, strlen(bytes)) : NULL;
    return found ? code.address + (found - code.bytes) : 0;
}

static enum java_stage find_stage(struct memory_range codelet, bool is_entry, uint64_t pc)
{
    struct memory_range last = memory_range_from(codelet, MAX(pc - EXIT_BYTES, codelet.address));
    last.length = MIN(last.length, 2 * EXIT_BYTES);
    for (size_t index = 0; index < G_N_ELEMENTS(exits); index++) {
        uint64_t leave = find_bytes(last, exits[index]);
        if (leave && leave < pc)
            return STAGE_EXIT;
    }
    if (!is_entry)
        return STAGE_BODY;
    uint64_t prologue = find_bytes(codelet, PROLOGUE);
    if (!prologue)
        return STAGE_INTRINSIC;
    return pc < prologue + PROLOGUE_BYTES ? STAGE_ENTRY : STAGE_BODY;
}

// clang-format off
#define IN(number) JAVA_VALUE(number, 0)
#define TOP JAVA_WORD_AT(RSP, 0)

/* The return address is in rax while room is made for locals or arguments. On the way out, it and
 * the caller's sp pass through other registers. */
const struct java_machine java_machine_x86_64 = {
    .locals_slot = -7, .bytecode_slot = -8, .lowest_slot = -9, .call_wrapper_slot = -6,
    .method = RBX, .bytecode = R13, .sender_sp = R13, .sender_sp_in_17 = R13,
    .find_stage = find_stage,
    .callers = {
        [STAGE_ENTRY] =     {{TOP, IN(SENDER_SP), IN(RBP)}, {IN(RAX), IN(SENDER_SP), IN(RBP)}},
        [STAGE_INTRINSIC] = {{TOP, IN(SENDER_SP), IN(RBP)}, {IN(RAX), IN(SENDER_SP), IN(RBP)}},
        [STAGE_EXIT] =      {{IN(R13), IN(RBX), IN(RBP)}, {TOP, IN(RBX), IN(RBP)},
                             {IN(RDI), IN(R11), IN(RBP)}, {TOP, IN(R11), IN(RBP)}},
        [STAGE_JUMPING] =   {{TOP, JAVA_VALUE(RSP, 8), IN(RBP)}, {TOP, IN(SENDER_SP), IN(RBP)},
                             {IN(RAX), IN(RSP), IN(RBP)}, {IN(RAX), IN(SENDER_SP), IN(RBP)}},
    },
};
// clang-format on
