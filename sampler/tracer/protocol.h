/* What passes through the two pipes between the tracer and the process that forked it. They are one
 * program at the same addresses, so a pointer to a constant means the same in both. */
#pragma once

#include "sampler/target/modules/sighting.h"
#include "sampler/tracer/stack_bounds.h"
#include "sampler/unwind/snapshot.h"
#include "sampler_options.h"
#include "sampler_outcome.h"

struct tracer_config {
    struct sampler_options options;
    bool copy_stacks; /* of stopped threads; a sleeper's is always copied */
    bool walk_stacks; /* of stopped threads, with libunwind */
};

/* Exit statuses of the tracer. */
enum {
    TRACER_OUT_OF_MEMORY = 12,
    TRACER_STUCK = 13, /* see hold_watchdog.h */
};

/* From the tracer. */
enum message_type {
    MESSAGE_STARTED, /* struct start_report; always the first */
    MESSAGE_RECORD,  /* struct record, then each of its texts as a part */
    MESSAGE_PROGRAM, /* struct program */
    MESSAGE_CAPTURE, /* struct capture, then the parts that it lists */
    MESSAGE_LOG,     /* a text */
    MESSAGE_LOOKED,  /* empty; the next tick of a single moment awaits REQUEST_GO_ON */
    MESSAGE_OUTCOME, /* struct outcome; always the last */
};

/* A message is this header and then its parts, each padded to a multiple of eight bytes. */
struct message {
    uint32_t type;
    uint32_t bytes; /* header included */
};

static inline size_t message_padded(size_t bytes)
{
    return (bytes + 7) & ~(size_t)7;
}

struct start_report {
    pid_t command_pid;
    int launch_errno; /* these two are 0 if sampling has begun */
    int start_errno;
    bool lacked_timer; /* that is what start_errno is of */
    int64_t unix_time_us;
};

/* A process runs this program from now on. */
struct program {
    uint64_t process;
    pid_t pid;
    const struct architecture *architecture; /* NULL if unknown or not supported */
    uint64_t initial_sp;
};

/* A sample whose stack has not been unwound. Its parts are the bytes of each range, libunwind's
 * program counters, the sightings, and three texts, each with a zero byte: the object's name, and
 * what the thread's wchan and stack files in procfs held. Any of these may be empty. */
struct capture {
    struct record_sample sample; /* without stack, call and object */
    uint64_t process;
    pid_t tid;
    struct snapshot snapshot;   /* no architecture if there is no stack; no pointers to bytes */
    bool is_gap;                /* it has no stack because sampling has paused */
    bool in_page_fault;         /* the kernel was serving one for the innermost frame */
    bool copy_was_limited;      /* a larger window might have copied more */
    unsigned copy_growth;       /* as in struct copy_plan */
    bool follows_switches;      /* as REQUEST_BOTH_STACKS asks */
    struct testimony testimony; /* no pointer to the sightings */
    unsigned frame_count;
    int64_t call_number;   /* -1 outside a system call */
    const char *call_name; /* NULL for a number that is not known */
    bool has_object;
    enum object_kind object_kind;
    uint64_t object_value;
};

struct outcome {
    enum command_fate fate;
    int exit_status;
    struct sampler_shortfall shortfall;
    struct survivors survivors;
    bool tracer_lingers; /* for a thread that cannot stop yet, so do not wait for its exit */
};

/* To the tracer. Closing the pipe ends the recording. The tracer closes its end once it has an
 * outcome, which tells a reader that is behind. */
struct request {
    enum request_type {
        REQUEST_GO_ON, /* all that the last tick gave cause to ask has been asked */
        REQUEST_PAUSE, /* these three are as in sampler.h */
        REQUEST_RESUME,
        REQUEST_RETIRE,
        REQUEST_LARGER_COPY,  /* a thread's stack did not fit at copy_growth */
        REQUEST_REGISTERS,    /* a sleeper's stack needs more of them than procfs gives */
        REQUEST_FORGET_CODE,  /* the mappings of the thread's process have changed */
        REQUEST_STACK_EXTENT, /* an enlarged copy has shown how far a stack reaches */
        REQUEST_BOTH_STACKS,  /* its process runs calls on another stack than the caller's */
        REQUEST_OTHER_STACK,  /* such a caller's frame was at frame_address, outside the copy */
        REQUEST_FIND_MODULES, /* no sighting confirmed a module under the stack of taken_ns */
    } type;
    pid_t tid;
    union {
        struct stack_extent extent;
        unsigned copy_growth;
        uint64_t frame_address;
        int64_t taken_ns;
    };
};
