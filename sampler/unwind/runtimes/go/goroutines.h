/* Reads goroutines and their stacks from a process that goes on running. */
#pragma once

#include "sampler/unwind/runtimes/go/layout.h"

enum {
    GOROUTINE_BATCH = 200, /* their pieces fit in one system call */
    MAX_GOROUTINES = 1 << 23,
};

/* The runtime's numbers. It has further ones for goroutines that are parked. */
enum goroutine_status {
    GOROUTINE_NONE = 0, /* not started, or not readable */
    GOROUTINE_RUNNABLE = 1,
    GOROUTINE_RUNNING = 2,
    GOROUTINE_IN_SYSCALL = 3,
    GOROUTINE_WAITING = 4,
    GOROUTINE_DEAD = 6, /* these two are given as GOROUTINE_NONE */
    GOROUTINE_KEPT_FOR_CALLBACKS = 11,
    GOROUTINE_MOVING = 8, /* it has run out of stack, which is being copied */
};

/* It has no padding, and is all zeros with GOROUTINE_NONE. If two readings are equal, the goroutine
 * has not run between them, and its stack has not moved. */
struct goroutine {
    uint64_t id;
    uint64_t stack_low, stack_high;
    uint64_t sp, pc; /* 0 while it runs */
    uint64_t link;   /* the link register, where the pc is in a function without a frame */
    uint64_t start_pc, creator_pc;
    uint64_t thread; /* the address of its runtime.m, while it is on one */
    uint32_t status;
    uint8_t wait_reason;
    uint8_t runs;
    uint16_t is_locked;
};

static inline bool goroutines_equal(const struct goroutine *left, const struct goroutine *right)
{
    return memcmp(left, right, sizeof *left) == 0;
}

static inline bool goroutine_is_on_thread(const struct goroutine *goroutine)
{
    return goroutine->status == GOROUTINE_RUNNING || goroutine->status == GOROUTINE_IN_SYSCALL;
}

/* The id of its thread, in the PID namespace of the process, or 0. */
pid_t goroutine_thread_id(const struct go_layout *layout, struct memory memory,
                          const struct goroutine *goroutine);

/* Appends the addresses that the array lacks, as uint64_t. The runtime never frees or moves a
 * runtime.g, but uses it again for a later goroutine. False if the process cannot be read. */
bool goroutines_list(const struct go_layout *layout, struct memory memory, GArray *addresses);

/* Reads up to GOROUTINE_BATCH. */
void goroutines_read(const struct go_layout *layout, struct memory memory,
                     const uint64_t *addresses, unsigned count, struct goroutine *goroutines);

struct goroutine_copy {
    uint64_t address;
    struct memory_range stack; /* the caller sets its address and length */
    struct goroutine goroutine;
    bool kept_still; /* while those bytes were copied */
};

/* Reads up to GOROUTINE_BATCH, each just before and after its stack. The copies of the stacks point
 * into the buffer. */
void goroutines_copy(const struct go_layout *layout, struct memory memory,
                     struct goroutine_copy *copies, unsigned count, GByteArray *buffer);
