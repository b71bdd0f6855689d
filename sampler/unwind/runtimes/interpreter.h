/* The interface of a runtime that interprets a script, and keeps that script's frames outside the
 * native stack. A source copies those frames while the thread is still. Their names are read later,
 * while it runs. Nothing here writes to the target. */
#pragma once

#include "sampler/target/modules/loaded_segments.h"
#include "sampler/unwind/snapshot.h"

enum {
    INTERPRETER_LAYOUT_FIELDS = 32,
    MAX_SCRIPT_FRAMES = 4096,
    MAX_EARLY_NAMES = 16,
    EARLY_NAME_BYTES = 160,
};

/* An interpreter in one process. */
struct interpreter {
    const struct interpreter_type *type; /* NULL if the process has none */
    uint64_t module_start;               /* of its module's executable mapping */
    uint64_t loop_start, loop_end;       /* of the native function that runs script code */
    uint64_t globals;
    uint64_t lock; /* that a thread needs to run script code; 0 until it is known */
    uint32_t layout[INTERPRETER_LAYOUT_FIELDS]; /* of its structures; only its type reads this */
};

struct script_frame {
    uint64_t code;     /* the address of the function's code */
    uint64_t identity; /* tells that code from any other that may later have its address */
    uint64_t position; /* in the code */
    uint32_t variant;  /* of the code, where each thread has a copy */
    bool is_presumed;  /* its identity is that of earlier samples */
    /* Whether native code called it. If so, anchor is 0 or an address inside the native frame that
     * runs it and the script frames that it called. */
    bool is_entry;
    uint64_t anchor;
};

/* What reading an identity has shown of the code. It serves if the code is freed soon after. */
struct early_name {
    uint64_t identity;
    uint32_t first_line;
    char name[EARLY_NAME_BYTES], file[EARLY_NAME_BYTES];
};

struct script_stack {
    struct interpreter interpreter;
    uint64_t thread_state; /* the interpreter's structure for the thread; 0 if it has none */
    bool is_cut;           /* at MAX_SCRIPT_FRAMES */
    unsigned early_count;
    struct early_name early_names[MAX_EARLY_NAMES]; /* of the innermost frames not presumed */
    unsigned count;
    struct script_frame frames[]; /* innermost first */
};

/* What tells a thread's state from those of other threads. Any address may be 0, or out of date. */
struct script_thread {
    struct memory memory;
    pid_t own_id;          /* in its own PID namespace */
    uint64_t thread_data;  /* an address in the C library's structure for it */
    uint64_t last_state;   /* as last found */
    uint64_t newest_state; /* as last found for any thread of its process */
    const struct snapshot *snapshot;
};

/* A script's function. It is one allocation from g_malloc. */
struct script_code {
    const char *name; /* empty for code that is no part of the script */
    const char *file;
    uint32_t first_line;
    size_t bytes; /* of the allocation */
    /* Each range of offsets in the code begins where the one before it ends. */
    unsigned range_count;
    struct line_range {
        uint32_t end, line;
    } ranges[];
};

struct interpreter_type {
    /* Fills in all but the type and the module's start, if the module holds a known version. */
    bool (*find)(const struct loaded_segments *segments, struct interpreter *interpreter);
    /* A module is searched if it is the program, or if its file's name has this in it. */
    const char *library_name;
    /* Set for a virtual machine, which has none of the members below. See vm.h. */
    const struct vm_type *vm;

    /* Fills in the rest of a stack that has its interpreter, and room for MAX_SCRIPT_FRAMES. This
     * and the next do not allocate. */
    void (*copy_frames)(const struct script_thread *thread, struct script_stack *stack);
    /* Gives an identity to each frame that has none, unless its code cannot be read. It adds early
     * names while there is room. */
    void (*identify_code)(struct memory memory, struct script_stack *stack);
    /* NULL if the frame's code is gone. */
    struct script_code *(*read_code)(const struct interpreter *interpreter, struct memory memory,
                                     const struct script_frame *frame);
    /* The frame's offset in its code, as in struct line_range. */
    int64_t (*find_offset)(const struct interpreter *interpreter, struct memory memory,
                           const struct script_frame *frame);

    /* Returns the lock's address, or 0 if the interpreter has not made it yet. */
    uint64_t (*find_lock)(const struct interpreter *interpreter, struct memory memory);
    const char *lock_name;
    unsigned lock_bytes; /* in which its futexes lie */
    /* The state of the thread that holds the lock, or 0, given the lock's first 24 bytes. */
    uint64_t (*lock_holder)(const void *bytes);
};

static inline bool interpreter_lock_has(const struct interpreter *interpreter, uint64_t address)
{
    return interpreter->lock && address - interpreter->lock < interpreter->type->lock_bytes;
}
