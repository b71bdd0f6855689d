/* Copies a thread's stack, and notes which modules it points into. Any thread of the tracer may do
 * that, each into a buffer of its own. */
#pragma once

#include "sampler/target/procfs/task.h"
#include "sampler/tracer/calls/calls.h"
#include "sampler/tracer/copy/module_check.h"
#include "sampler/tracer/copy/stack_bounds.h"
#include "sampler/tracer/link/protocol.h"
#include "sampler/unwind/other_stacks.h"

enum {
    /* For the texts of those files in procfs. */
    WCHAN_BYTES = 128,
    KERNEL_STACK_BYTES = 8192,
};

/* What a copy has to know of a process. */
struct program_hints {
    uint64_t process;
    pid_t pid;
    const struct architecture *architecture; /* NULL if unknown or not supported */
    uint64_t initial_sp;
    uint64_t code_version;
    GArray *modules;      /* of a module_check */
    bool switches_stacks; /* and its frame pointers lead across */
    struct interpreter interpreter;
    uint64_t newest_script_state; /* as in struct script_thread */
};

/* What a copy has to know of a thread. */
struct stack_hints {
    uint64_t thread_pointer; /* 0 until a stop has shown it */
    uint64_t prefetch_sp;    /* of its last stop, if that copy was a small one; else 0 */
    struct stack_bounds bounds;
    struct known_links links;
    pid_t own_id;          /* its id in its own PID namespace */
    uint64_t script_state; /* the interpreter's structure for it, as last found; or 0 */
};

struct stack_source {
    struct task *task;
    const struct program_hints *program;
    const struct stack_hints *stack;
    size_t unsent_bytes; /* while many bytes wait to be sent, only the usual window is copied */
};

/* A capture and its parts, except the texts, in memory that was allocated before the stop. */
struct capture_buffer {
    struct capture *capture;
    size_t bytes;
};

/* False, with errno set, if there is no memory. */
bool capture_buffer_init(struct capture_buffer *buffer);
void capture_buffer_deinit(struct capture_buffer *buffer);

/* Copies a stopped thread's stack, or walks it with libunwind. Only the walk allocates. */
void capture_stopped(struct capture_buffer *buffer, struct stack_source source,
                     const struct architecture *architecture, const struct registers *registers,
                     const struct tracer_config *config);

/* For a thread that procfs showed in a call, after its clock had been read. False if it has moved
 * since, or is gone. The clock is read anew. */
bool capture_sleeper(struct capture_buffer *buffer, struct stack_source source,
                     const struct task_call *seen, struct task_clock *clock);

/* Whether such a thread still has not moved. */
bool sleeper_stayed_still(struct task *task, const struct task_call *seen,
                          struct task_clock *clock);

/* Copies the stack of a running thread from where its last stop found it, and throws that away.
 * Between ticks the caches and the TLB go cold, and this takes the misses out of the next stop. */
void capture_prefetch(struct capture_buffer *buffer, struct stack_source source);

/* Makes a copy of what the buffer holds, to be freed with g_free. */
struct capture_buffer capture_keep(const struct capture_buffer *buffer);

const struct observed_module *capture_observed_modules(const struct capture *capture);

/* NULL unless the thread was in an interpreter. */
const struct script_stack *capture_script(const struct capture *capture);

/* Whether the capture has observed each of these modules that its stack points into. */
bool capture_covers(const struct capture *capture, const GArray *modules);
