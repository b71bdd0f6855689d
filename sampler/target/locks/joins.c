/* On x86 a thread's descriptor begins with a pointer to itself, as the ABI for TLS demands. */
#include "sampler/target/locks/joins.h"

#include <linux/futex.h>

#include "sampler/target/memory.h"

enum {
    /* Of `tid` in glibc's struct pthread, which follows a header that is part of the ABI. */
    GLIBC_ID_OFFSET_64 = 0x2d0,
    GLIBC_ID_OFFSET_32 = 0x68,
    /* The word that is waited on is that id, or since 2.43 `joinstate`, which lies within these. */
    GLIBC_REACH_64 = 0x700,
    GLIBC_REACH_32 = 0x300,
    GLIBC_SELF_WORD = 2,

    /* musl's begins with six pointers, the id, errno, and the state that is waited on. */
    MUSL_PREVIOUS_WORD = 2,
    MUSL_NEXT_WORD,
    MUSL_WORDS = 6,
    MUSL_STATE_AFTER_ID = 8,

    STATE_EXITING = 1, /* these two in both libraries */
    STATE_JOINABLE,
};

static bool is_private(const struct futex_wait *wait)
{
    return wait->operation & FUTEX_PRIVATE_FLAG;
}

/* glibc waits for the kernel to clear the word, which that does as for a shared futex. */
bool futex_wait_may_be_join(const struct futex_wait *wait)
{
    int command = (int)wait->operation & FUTEX_CMD_MASK;
    if (is_private(wait))
        return command == FUTEX_WAIT && wait->value == STATE_JOINABLE;
    return (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && wait->value &&
           wait->value <= FUTEX_TID_MASK;
}

static uint64_t number_at(const uint8_t *bytes, unsigned size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static uint32_t read_glibc(struct memory memory, const struct futex_wait *wait, unsigned word_bytes)
{
    unsigned id_offset = word_bytes == 8 ? GLIBC_ID_OFFSET_64 : GLIBC_ID_OFFSET_32;
    bool is_state = wait->value == STATE_EXITING || wait->value == STATE_JOINABLE;
    unsigned reach = !is_state ? id_offset : word_bytes == 8 ? GLIBC_REACH_64 : GLIBC_REACH_32;
    uint8_t bytes[GLIBC_REACH_64 + sizeof(uint32_t)] = {0};
    memory_read_resident(memory, wait->address - reach, bytes, reach + sizeof(uint32_t));
    for (unsigned offset = id_offset; offset <= reach; offset += sizeof(uint32_t)) {
        const uint8_t *start = bytes + reach - offset;
        uint64_t address = wait->address - offset;
        if (number_at(start, word_bytes) == address &&
            number_at(start + GLIBC_SELF_WORD * word_bytes, word_bytes) == address)
            return number_at(start + id_offset, sizeof(uint32_t));
    }
    return 0;
}

/* An empty list also points to itself, but a descriptor has another one next to it in a ring. */
static uint32_t read_musl(struct memory memory, const struct futex_wait *wait, unsigned word_bytes)
{
    unsigned id_offset = MUSL_WORDS * word_bytes;
    uint64_t address = wait->address - MUSL_STATE_AFTER_ID - id_offset;
    uint8_t own[MUSL_WORDS * sizeof(uint64_t) + sizeof(uint32_t)] = {0}, next[sizeof own] = {0};
    memory_read_resident(memory, address, own, id_offset + sizeof(uint32_t));
    uint64_t next_address = number_at(own + MUSL_NEXT_WORD * word_bytes, word_bytes);
    if (number_at(own, word_bytes) != address || next_address == address)
        return 0;
    memory_read_resident(memory, next_address, next, id_offset);
    return number_at(next, word_bytes) == next_address &&
                   number_at(next + MUSL_PREVIOUS_WORD * word_bytes, word_bytes) == address
               ? number_at(own + id_offset, sizeof(uint32_t))
               : 0;
}

uint32_t join_read_thread(struct memory memory, const struct futex_wait *wait, unsigned word_bytes)
{
    if (!futex_wait_may_be_join(wait))
        return 0;
    return (is_private(wait) ? read_musl : read_glibc)(memory, wait, word_bytes);
}
