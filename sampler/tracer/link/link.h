/* The recorder's end of the pipes to the tracer: starts the tracer, and parses its messages. */
#pragma once

#include "sampler/target/watchdog/hang_detector.h"
#include "sampler/target/watchdog/wait_reason.h"
#include "sampler/tracer/link/protocol.h"

struct tracer_link {
    pid_t tracer;
    int wait_status; /* once it has exited */
    int messages;
    int requests;          /* -1 once closed */
    GMutex requests_mutex; /* keeps another thread's request from a number that has been reused */
    GByteArray *buffer;
    size_t consumed;
    struct start_report start;
    int64_t end_ns;                  /* when the tracer should be ending, if it never pauses */
    struct wait_reason *wait_reason; /* these two are of its main thread */
    struct hang_detector hang_detector;
};

/* A parsed message. Its pointers are valid until the next link_receive. */
struct message {
    enum message_type type;
    union {
        struct start_report start;
        struct record record;
        struct program program;
        struct capture capture;
        struct outcome outcome;
        const char *log;
    };
};

/* Returns once sampling has begun. Errors are as for sampler_start. */
bool link_open(struct tracer_link *link, const struct tracer_config *config, GError **error);

/* Accepts a link that failed to open. It does not wait for a tracer that is still running. */
void link_close(struct tracer_link *link);

/* Whether link_receive has something to return, within that time and before any signal. */
bool link_await(const struct tracer_link *link, int64_t timeout_ns);

/* Whether the tracer has been asked to end, or has only its last messages left to send. */
bool link_is_ending(const struct tracer_link *link);

/* Checks a tracer that should be ending, and is silent. Call it as often as hang_detector_check. A
 * tracer that hangs is killed, which releases the target, and is an error. */
bool link_check(struct tracer_link *link, GError **error);

/* Waits for more bytes. False at the end, when the tracer has exited. */
bool link_receive(struct tracer_link *link);

/* After that, what to append to a message that says that it died: ": CAUSE", or nothing. */
const char *link_cause_of_death(const struct tracer_link *link);

/* False when no whole message is left of what was received. */
bool link_next(struct tracer_link *link, struct message *message);

/* Hands over the memory that messages point into, so that they stay valid. */
GByteArray *link_take_buffer(struct tracer_link *link);

/* Answers a capture or a program. It never blocks: feedback that finds the pipe full is dropped.
 * Any thread may call it. */
void link_send_feedback(struct tracer_link *link, const struct message *message,
                        struct feedback feedback);

/* Sends a request that must not be lost. It waits for room, unless the tracer hangs. */
void link_send_request(struct tracer_link *link, enum request_type type);
void link_request_end(struct tracer_link *link);
