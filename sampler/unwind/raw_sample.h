/* What a source of samples gives to the unwinder, and the one thing that it gets back. Nothing here
 * says how a sample was taken, and the code that reads these never calls the source. */
#pragma once

#include "sampler/target/modules/observed_modules.h"
#include "sampler/unwind/script_calls.h"
#include "sampler/unwind/stack_link.h"

/* A process runs this program from now on. */
struct program {
    uint64_t process;
    pid_t pid;
    const struct architecture *architecture; /* NULL if unknown or not supported */
    uint64_t initial_sp;
    const struct dead_process *dead; /* NULL for a live process */
    const char *unsupported_name;    /* of its architecture, or NULL */
};

/* A thread at one moment, before its stack is unwound. */
struct raw_sample {
    struct record_sample record; /* its state and accounts, without what refers to a definition */
    uint64_t process;
    pid_t tid;
    struct snapshot snapshot; /* it has no architecture if there is no stack */
    struct observed_modules observed;
    const uint64_t *frames; /* program counters, if the source has walked the stack itself */
    unsigned frame_count;
    const struct script_calls *script; /* NULL unless the thread runs a script */
    bool is_gap;                       /* it has no stack because none was wanted */
    bool in_page_fault;                /* the kernel was serving one for the innermost frame */
    int64_t call_number;               /* -1 outside a system call */
    const char *call_name;             /* NULL for a number that is not known */
    bool has_object;                   /* that it waits on */
    enum object_kind object_kind;
    uint64_t object_value, object_offset;
    bool object_may_be_shared; /* it is a futex, and not a private one */
    /* Each of these may be empty. The last two are as procfs gives them. */
    const char *object_name, *wchan, *kernel_stack;
};

struct stack_extent {
    uint64_t low, top;
};

/* What unwinding has learnt that would make the thread's next sample better. All zero is nothing. A
 * source may ignore it. */
struct feedback {
    bool mappings_changed;
    bool lacks_module;    /* the stack was cut at a module that the sample had not observed */
    bool lacks_bytes;     /* it went on beyond the copy */
    bool lacks_registers; /* it needed one that the sample did not have */
    bool switches_stacks; /* the program does so, and its frame pointers lead across */
    struct stack_link missed_link; /* the stack went on in another one, outside the copy */
    struct stack_extent extents[SNAPSHOT_MAX_RANGES]; /* the part of each range that held frames */
};
