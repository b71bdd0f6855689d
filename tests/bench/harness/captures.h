/* Stack copies of a live program, as the tracer delivers them. */
#pragma once

#include "sampler/target/modules/address_space.h"
#include "sampler/unwind/snapshot.h"

/* It lasts until the benchmark ends. */
struct captures {
    struct address_space *space;
    GArray *snapshots; /* struct snapshot, each of a thread that was stopped while it ran */
};

struct captures captures_take(pid_t pid, unsigned count);
