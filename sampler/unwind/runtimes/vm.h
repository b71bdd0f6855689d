/* The interface of a virtual machine: an interpreter that also compiles, and keeps a script's
 * frames on the native stack, where no call-frame table describes them. Just after a thread's
 * release, the source has those frames walked in the copy of the stack, with the help of the
 * machine's live structures. The unwinder later joins them to the native frames. */
#pragma once

#include "sampler/unwind/runtimes/interpreter.h"

enum {
    MAX_VM_COPY_BYTES = 256 << 10,
    NO_VM_FRAME = -1,
};

struct vm_call {
    const struct script_code *code;
    int32_t offset; /* as in struct line_range */
};

/* A frame of the machine's code. It may be a stale one that only looks right: the unwinder takes a
 * frame only if it arrives there. */
struct vm_frame {
    uint64_t address, sp;            /* as in struct call_stack */
    bool sp_may_be_higher;           /* it is where a native callee has saved the address */
    uint32_t first_call, call_count; /* more than one where calls were inlined */
    enum stack_end end;              /* STACK_WHOLE if its caller is known */
    /* The index of its caller. If that is native code, the index of the frame that the machine says
     * is next beyond that code, or NO_VM_FRAME. */
    int32_t next;
    uint64_t native_pc, native_sp, native_fp; /* 0 unless its caller is native code */
};

struct vm_code_range {
    uint64_t start, end;
};

struct vm_stack {
    struct vm_code_range code; /* that the machine generates */
    GArray *frames, *calls;    /* a frame's calls are innermost first */
    int32_t first;             /* as `next`, for the native code that the thread is in */
    bool wants_retake;         /* a new sample would do better */
};

/* The machine of one process. Start it at zero. */
struct process_vm {
    const struct vm_type *type;
    struct vm *machine; /* NULL if it has none */
    bool is_ready;
};

struct vm_type {
    /* Returns what is known of one machine. Its process is read through the main thread, or
     * through the one that was last given if that has exited. */
    struct vm *(*create)(const struct interpreter *interpreter, struct memory main_thread);
    void (*destroy)(struct vm *vm);
    /* Sets the layout that `copy` needs. False while the machine starts, or if it is not known. */
    bool (*prepare)(struct vm *vm, struct memory memory, struct interpreter *interpreter);

    /* Returns the machine's structure for a thread, or 0. own_id is as in struct script_thread. */
    uint64_t (*find_thread)(struct vm *vm, pid_t own_id);
    /* NULL if the name cannot be read now, or if the structure is no longer that thread's. Free it
     * with g_free. */
    char *(*name_thread)(struct vm *vm, uint64_t thread_state, pid_t own_id);

    /* The lock of the machine's own that a sleeping thread waits for, or 0. A lock goes by the
     * address of the word that tells its owner. */
    uint64_t (*awaited_lock)(struct vm *vm, uint64_t thread_state);
    /* Free it with g_free. */
    char *(*name_lock)(struct vm *vm, uint64_t lock);
    /* The structure of the thread that a value of that word stands for, or 0. */
    uint64_t (*lock_owner)(struct vm *vm, uint64_t lock, uint64_t value);

    /* While the thread is still, copies what may change and is not on its stack. It returns how
     * many bytes that is, and does not allocate. */
    size_t (*copy)(const struct interpreter *interpreter, const struct script_thread *thread,
                   void *copy);
    /* The result is valid until the next call of any function here. */
    const struct vm_stack *(*walk)(struct vm *vm, const struct snapshot *snapshot,
                                   const void *copy);
};
