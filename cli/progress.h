/* Shows that a recording is under way: one line that updates itself on a terminal, and elsewhere a
 * plain line every 30 seconds. */
#pragma once

#include "profile_builder.h"

struct progress {
    int64_t start_us;
    int64_t paused_us; /* the caller adds to it */
    int64_t next_us;
    bool on_terminal;
    bool shared; /* a launched command may be writing there too */
    bool showing;
};

void progress_init(struct progress *progress, bool shared, int64_t now_us);

/* Shows the totals, if it is time to. */
void progress_update(struct progress *progress, const struct profile_builder *builder,
                     int64_t now_us);

/* Makes way for a message. */
void progress_clear(struct progress *progress);
