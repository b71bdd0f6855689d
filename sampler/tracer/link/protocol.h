/* What passes through the two pipes between the tracer and the recorder, which forked it. They are
 * one program at the same addresses, so a pointer to a constant means the same in both. */
#pragma once

#include "sampler/unwind/raw_sample.h"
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
    MESSAGE_STARTED,    /* struct start_report; always the first */
    MESSAGE_RECORD,     /* struct record, then each of its texts as a part */
    MESSAGE_PROGRAM,    /* struct program */
    MESSAGE_CAPTURE,    /* struct capture, then the parts that it lists */
    MESSAGE_LOG,        /* a text */
    MESSAGE_PASS_ENDED, /* empty; the next pass of a dump waits for REQUEST_NEXT_PASS */
    MESSAGE_OUTCOME,    /* struct outcome; always the last */
};

/* A message is this header and then its parts, each padded to a multiple of eight bytes. */
struct message_header {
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

/* A raw sample, and how its stack was copied. Pointers mean nothing in the pipe, so what they point
 * to follows as parts: the bytes of each range, libunwind's frames, the observed modules, a
 * script's stack, and the three texts, each with a zero byte. Any of these may be empty. */
struct capture {
    struct raw_sample raw;
    size_t script_bytes; /* of a struct script_calls; until it is sent, of a struct script_stack */
    bool copy_was_limited; /* a larger window might have copied more */
    unsigned copy_growth;  /* as in struct copy_plan */
    bool follows_switches; /* as in struct program_hints */
};

struct outcome {
    enum command_fate fate;
    int exit_status;
    struct sampler_shortfall shortfall;
    struct survivors survivors;
    bool tracer_lingers; /* for a thread that cannot stop yet, so do not wait for its exit */
};

/* To the tracer. Closing the pipe ends the recording. The tracer closes its end once it has an
 * outcome, which tells a recorder that is behind. */
struct request {
    enum request_type {
        REQUEST_NEXT_PASS, /* all feedback on the last pass of a dump has been sent */
        REQUEST_PAUSE,     /* these three are as in sampler.h */
        REQUEST_RESUME,
        REQUEST_RETIRE,
        REQUEST_FEEDBACK,
    } type;
    /* With REQUEST_FEEDBACK. The first three are from the capture that it is about. */
    pid_t tid;
    unsigned copy_growth;
    int64_t taken_ns;
    struct feedback feedback;
};
