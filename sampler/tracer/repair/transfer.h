/* Decides whether a call that a stop caught with part of its work done would have gone on. */
#pragma once

#include "sampler/tracer/calls/calls.h"
#include "sampler/tracer/repair/descriptor.h"

/* How a call says what to transfer, and so how to ask for the rest. */
enum transfer_shape {
    SHAPE_BUFFER,   /* an address and a count of bytes */
    SHAPE_VECTOR,   /* an array of iovec, and its length */
    SHAPE_MESSAGE,  /* a msghdr */
    SHAPE_COPY,     /* a count of bytes from another descriptor; the kernel moves the offsets */
    SHAPE_MESSAGES, /* an array of mmsghdr, and its length */
    SHAPE_EVENTS,   /* the least and the most AIO events, and their array */
    SHAPE_RING,     /* io_uring: it has submitted, and the wait is left */
    SHAPE_CONNECT,  /* the connection goes on by itself, and the wait is left */
};

enum {
    NO_ARGUMENT = -1
};

struct transfer_kind {
    const char *name;
    enum transfer_shape shape;
    bool outgoing;
    /* Which arguments these are, or NO_ARGUMENT. With SHAPE_COPY, data is the source descriptor. */
    int8_t descriptor, data, count, flags;
    uint32_t natural_flags; /* with one of these flags a short count is normal */
    uint32_t unsafe_flags;  /* with one of these flags the call cannot be continued */
};

struct transfer {
    const struct architecture *architecture;
    pid_t pid, tid;
    struct system_call call;
    int64_t slept_ns; /* how long it had slept in this call by the tick before; a timeout may have
                         expired */
    /* Set by transfer_judge: */
    const struct transfer_kind *kind;
    struct descriptor descriptor;
    bool blocking;
    bool filtered; /* seccomp might forbid any call or flag but the thread's own */
    uint64_t done, wanted;
    int64_t deadline_ns; /* of a socket's timeout, or 0 */
};

enum transfer_verdict {
    VERDICT_NATURAL, /* it ended as it would have without the stop */
    VERDICT_CUT,
    VERDICT_UNSAFE, /* it may have been cut, but cannot be finished safely */
};

enum transfer_verdict transfer_judge(struct transfer *transfer, int64_t result);

/* Whether to ask for all of it again, and not for the rest. Where calls are inferred, a later stop
 * would take the repair's first argument for the program's, and so would write past the buffer. */
bool transfer_starts_over(const struct transfer *transfer);

/* Whether the call writes or sends to the descriptor that is its first argument. */
bool transfer_is_outgoing(const struct system_call *call);

/* The pieces of a vector, as an address and a count. */
struct piece_list {
    uint64_t address, count;
};

/* For SHAPE_VECTOR and SHAPE_MESSAGE. */
struct piece_list transfer_pieces(const struct transfer *transfer);
