/* The parent's end of the tracer: starts it, and takes its messages apart. */
#pragma once

#include "sampler/tracer/protocol.h"

struct tracer_link {
    pid_t tracer;
    int wait_status; /* once it has exited */
    int messages;
    int requests; /* -1 once closed */
    GByteArray *buffer;
    size_t consumed;
    struct start_report start;
};

/* A message, taken apart. Its pointers are valid until the next link_receive. */
struct delivery {
    enum message_type type;
    union {
        struct start_report start;
        struct record record;
        struct program program;
        struct capture capture; /* with its ranges pointing at their bytes */
        struct outcome outcome;
        const char *log;
    };
    const uint64_t *frames; /* of a capture */
    const char *object_name;
    const char *wchan;
    const char *kernel_stack;
};

/* Returns once sampling has begun. Errors are as for sampler_start. */
bool link_open(struct tracer_link *link, const struct tracer_config *config, GError **error);

/* Accepts a link that failed to open. It does not wait for a tracer that is still running. */
void link_close(struct tracer_link *link);

/* Waits for more bytes. False at the end, when the tracer has exited. */
bool link_receive(struct tracer_link *link);

/* After that, what to append to a message that says that it died: ": CAUSE", or nothing. */
const char *link_cause_of_death(const struct tracer_link *link);

/* False when no whole message is left of what was received. */
bool link_next(struct tracer_link *link, struct delivery *delivery);

/* Never blocks: a request that finds the pipe full is dropped. */
void link_send_request(struct tracer_link *link, struct request request);
void link_request(struct tracer_link *link, enum request_type type, pid_t tid);
void link_request_end(struct tracer_link *link);
