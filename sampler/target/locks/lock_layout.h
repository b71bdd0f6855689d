/* Recognizes glibc's locks in the memory around a futex, and finds the thread id that they hold. */
#pragma once

#include <stddef.h>

#include "lib/record/record.h"
#include "sampler/target/memory.h"

enum {
    /* What is looked at, around the futex word. */
    LOCK_BYTES_BEFORE = 12,
    LOCK_BYTES_AFTER = 40,
    LOCK_WORDS = (LOCK_BYTES_BEFORE + LOCK_BYTES_AFTER) / sizeof(uint32_t),
};

/* The arguments of the futex call in which a thread sleeps. */
struct futex_wait {
    uint64_t address;
    uint32_t operation;
    uint32_t value;
    bool timed;
};

static inline struct futex_wait futex_wait_from_call(const uint64_t arguments[CALL_ARGUMENT_COUNT])
{
    return (struct futex_wait){arguments[0], arguments[1], arguments[2], arguments[3] != 0};
}

struct lock_reading {
    enum lock_kind kind; /* LOCK_UNKNOWN also for a mutex that is free or changing hands */
    unsigned offset;     /* of the futex word in the lock */
    uint32_t owner;      /* as the target's PID namespace counts; 0 while readers hold it */
};

/* Memory that only looks like a mutex is told apart by its holder, which must be a thread. */
static inline bool lock_is_known_without_holder(enum lock_kind kind)
{
    return kind == LOCK_RWLOCK || kind == LOCK_INTERPRETER || kind == LOCK_MONITOR;
}

/* Whether this wait could be for one of the known kinds of lock, or for a join. */
bool futex_wait_may_be_for_lock(const struct futex_wait *wait);

/* Copies the words around a futex, with zeros for those that cannot be read. Returns whether all
 * could be, and so are resident. If that is known already, the copy is quicker. */
bool lock_copy(struct memory memory, uint64_t futex, bool is_resident, uint32_t words[LOCK_WORDS]);

/* word_bytes is the size of the target's pointers. Words that could not be read must be zero. */
struct lock_reading lock_read(const struct futex_wait *wait, const uint32_t words[LOCK_WORDS],
                              unsigned word_bytes);
