/* The tracer's messages, gathered in memory and sent without blocking. */
#pragma once

#include "sampler/tracer/link/protocol.h"

enum {
    OUTBOX_MAX_MESSAGE_BYTES = 20 << 20
};

struct outbox {
    int descriptor;
    uint8_t *bytes;
    size_t capacity;
    size_t sent;      /* bytes before this are in the pipe */
    size_t committed; /* bytes before this are whole messages */
    size_t tried;     /* what was committed at the last attempt to send */
    size_t end;       /* of the message being built */
    int64_t last_sent_ns;
    int64_t last_event_ns; /* when the recorder last had more to do than to unwind known code */
    int64_t clock_ns;      /* the time that the records have reached, by CLOCK_MONOTONIC */
    struct record_tick pending_tick;
    bool logging;
    bool ended; /* after RECORD_END only the outcome gets through */
};

void outbox_init(struct outbox *outbox, int descriptor, bool logging);

/* Starts a message, dropping one that was not committed. Pointers into it stay valid until then. */
void outbox_begin(struct outbox *outbox, enum message_type type);
void *outbox_add_part(struct outbox *outbox, const void *part, size_t bytes);
void outbox_add_text(struct outbox *outbox, const char *text);
void outbox_commit(struct outbox *outbox);

/* Each of these is a whole message. */
void outbox_add(struct outbox *outbox, enum message_type type, const void *part, size_t bytes);
void outbox_add_record(struct outbox *outbox, const struct record *record);
G_GNUC_PRINTF(2, 3) void outbox_log(struct outbox *outbox, const char *format, ...);

/* Moves the clock forward. The record of that is sent with the next message. */
void outbox_pass_time(struct outbox *outbox, int64_t time_ns, uint64_t taken_ticks,
                      uint64_t dropped_ticks);

/* Sends what the pipe will take. While the target's code does not change, samples are held back for
 * longer and longer, so that the recorder wakes less often. */
void outbox_send_if_due(struct outbox *outbox);
void outbox_note_event(struct outbox *outbox, int64_t time_ns);

/* For the middle of a long tick, so that the recorder works meanwhile and the buffer stays
 * small. */
void outbox_send_if_large(struct outbox *outbox);

/* Whether the pipe has not taken all that it was last offered. */
bool outbox_is_behind(const struct outbox *outbox);

/* Whether so much waits that no more should be added until all of it is sent. */
bool outbox_is_full(const struct outbox *outbox);

/* Sends everything, however long the recorder takes. */
void outbox_drain(struct outbox *outbox);
