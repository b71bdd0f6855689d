/* The layouts are those of bits/struct_mutex.h and bits/struct_rwlock.h, since glibc 2.25. */
#include "sampler/target/locks/lock_layout.h"

#include <linux/futex.h>

enum {
    LOCK_PI_WITH_CLOCK = 13, /* FUTEX_LOCK_PI2, which older headers lack */

    MUTEX_CONTENDED = 2,
    MUTEX_TYPE = 3,
    MUTEX_RECURSIVE = 1,
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS_PRIORITY = 32,
    MUTEX_SHARED = 128,
    MUTEX_INCONSISTENT = INT32_MAX, /* for an owner, after the last one died */
    MUTEX_ELISION = 256 | 512,

    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_READER_SHIFT = 3,
    RWLOCK_FUTEX_SET = 1,
    RWLOCK_FUTEX_USED = 2,
};

/* In 32-bit words. */
enum {
    MUTEX_COUNT = 1,
    MUTEX_OWNER,
    MUTEX_LIST = 6, /* with pointers of 64 bits */
};

enum {
    RWLOCK_READERS,
    RWLOCK_PHASE_FUTEX = 2,
    RWLOCK_WRITERS_FUTEX,
    RWLOCK_PADDING,
};

static int command_of(const struct futex_wait *wait)
{
    return (int)wait->operation & FUTEX_CMD_MASK;
}

static bool inherits_priority(const struct futex_wait *wait)
{
    return command_of(wait) == FUTEX_LOCK_PI || command_of(wait) == LOCK_PI_WITH_CLOCK;
}

bool futex_wait_may_be_for_lock(const struct futex_wait *wait)
{
    bool plain = command_of(wait) == FUTEX_WAIT || command_of(wait) == FUTEX_WAIT_BITSET;
    bool shared = !(wait->operation & FUTEX_PRIVATE_FLAG);
    bool small =
        wait->value == MUTEX_CONTENDED || wait->value == (RWLOCK_FUTEX_SET | RWLOCK_FUTEX_USED);
    return inherits_priority(wait) || (plain && (small || (shared && wait->value)));
}

static uint32_t mutex_owner(const struct futex_wait *wait, const uint32_t *mutex,
                            unsigned word_bytes)
{
    uint32_t users = mutex[word_bytes == 8 ? 3 : 4], kind = mutex[word_bytes == 8 ? 4 : 3];
    uint32_t known_bits =
        MUTEX_TYPE | MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY | MUTEX_SHARED | MUTEX_ELISION;
    bool shared = kind & (MUTEX_SHARED | MUTEX_ROBUST);
    if (kind & ~known_bits || users == 0 || users > FUTEX_TID_MASK ||
        shared == !!(wait->operation & FUTEX_PRIVATE_FLAG) ||
        inherits_priority(wait) != !!(kind & MUTEX_INHERITS_PRIORITY))
        return 0;
    /* These two kinds keep the owner's id in the futex word. The kernel may put the id of a waiter
     * there before that has run. */
    uint32_t id = mutex[0] & FUTEX_TID_MASK;
    if (kind & (MUTEX_ROBUST | MUTEX_INHERITS_PRIORITY))
        return mutex[MUTEX_COUNT] > 0 &&
                       (mutex[MUTEX_OWNER] == id || mutex[MUTEX_OWNER] == MUTEX_INCONSISTENT)
                   ? id
                   : 0;
    /* Only a robust mutex is ever in a list. */
    if (word_bytes == 8 &&
        (mutex[MUTEX_LIST] | mutex[MUTEX_LIST + 1] | mutex[MUTEX_LIST + 2] | mutex[MUTEX_LIST + 3]))
        return 0;
    bool counts = (kind & MUTEX_TYPE) == MUTEX_RECURSIVE;
    /* A thread that takes the mutex without waiting leaves the word at 1, until the woken waiter
     * sets it to 2. */
    bool locked = mutex[0] == 1 || mutex[0] == MUTEX_CONTENDED;
    /* Rust's mutex uses the other futex operation, and has the program's own data beside it. */
    bool waits_as_glibc = command_of(wait) == FUTEX_WAIT || wait->timed;
    return wait->value == MUTEX_CONTENDED && waits_as_glibc && locked &&
                   counts == (mutex[MUTEX_COUNT] > 0)
               ? mutex[MUTEX_OWNER]
               : 0;
}

static bool read_rwlock(const uint32_t *lock, unsigned word_bytes, struct lock_reading *reading)
{
    uint32_t state = lock[RWLOCK_READERS], writer = lock[word_bytes == 8 ? 6 : 7];
    bool writing = state & RWLOCK_WRITE_PHASE;
    bool wanted_by_writer =
        state & RWLOCK_WRITE_LOCKED && lock[RWLOCK_WRITERS_FUTEX] & RWLOCK_FUTEX_SET;
    if (!wanted_by_writer || lock[RWLOCK_PADDING] || lock[RWLOCK_PADDING + 1] ||
        (lock[RWLOCK_PHASE_FUTEX] | lock[RWLOCK_WRITERS_FUTEX]) >
            (RWLOCK_FUTEX_SET | RWLOCK_FUTEX_USED) ||
        writing != (lock[RWLOCK_PHASE_FUTEX] & RWLOCK_FUTEX_SET))
        return false;
    reading->kind = LOCK_RWLOCK;
    reading->owner = writer;
    return writing ? writer != 0 : writer == 0 && state >> RWLOCK_READER_SHIFT > 0;
}

bool lock_copy(struct memory memory, uint64_t futex, bool is_resident, uint32_t words[LOCK_WORDS])
{
    const size_t wanted = LOCK_WORDS * sizeof *words;
    memset(words, 0, wanted);
    size_t bytes = (is_resident ? memory_read : memory_read_resident)(
        memory, futex - LOCK_BYTES_BEFORE, words, wanted);
    if (bytes <= LOCK_BYTES_BEFORE) /* it may lie at the very start of a mapping */
        memory_read_resident(memory, futex, (char *)words + LOCK_BYTES_BEFORE, LOCK_BYTES_AFTER);
    return bytes == wanted;
}

struct lock_reading lock_read(const struct futex_wait *wait, const uint32_t words[LOCK_WORDS],
                              unsigned word_bytes)
{
    const uint32_t *futex = words + LOCK_BYTES_BEFORE / sizeof *words;
    uint32_t owner = mutex_owner(wait, futex, word_bytes);
    if (owner)
        return (struct lock_reading){LOCK_MUTEX, 0, owner};
    for (unsigned index = RWLOCK_PHASE_FUTEX; index <= RWLOCK_WRITERS_FUTEX; index++) {
        struct lock_reading reading = {.offset = index * sizeof *words};
        if (command_of(wait) == FUTEX_WAIT_BITSET && wait->value >> 1 == 1 &&
            (wait->address - reading.offset) % word_bytes == 0 &&
            read_rwlock(futex - index, word_bytes, &reading))
            return reading;
    }
    return (struct lock_reading){.kind = LOCK_UNKNOWN};
}
