/* On x86 a thread's descriptor begins with a pointer to itself, as the ABI for TLS demands. On
 * AArch64 the ABI's part comes last, and glibc's descriptor has no such pointer. */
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
    /* From the id, with 64 bits: the constant offset in the head of the robust list, the first
     * block of thread-specific data, and the pointer to that. */
    GLIBC_FUTEX_OFFSET_AFTER_ID = 0x18,
    GLIBC_FUTEX_OFFSET = -32,
    GLIBC_BLOCK_AFTER_ID = 0x40,
    GLIBC_BLOCK_POINTER_AFTER_ID = 0x240,
    /* On AArch64 the descriptor ends at the thread pointer. Its size varies, and its id is at least
     * this far below. */
    GLIBC_ID_BELOW_POINTER = 0x400,

    /* musl's begins with some words, the id, errno, and the state that is waited on. */
    MUSL_MAX_WORDS = 6,
    MUSL_STATE_AFTER_ID = 8,

    STATE_EXITING = 1, /* these two in both libraries */
    STATE_JOINABLE,
};

/* The words before the id, and which of them points to the previous descriptor. The next follows.
 */
struct musl_layout {
    unsigned words, previous_word;
};

static const struct musl_layout MUSL_X86 = {MUSL_MAX_WORDS, 2}, MUSL_AARCH64 = {4, 1};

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

static bool is_on_state(const struct futex_wait *wait)
{
    return wait->value == STATE_EXITING || wait->value == STATE_JOINABLE;
}

static uint32_t read_glibc_64(struct memory memory, const struct futex_wait *wait)
{
    enum {
        REACH = GLIBC_REACH_64 - GLIBC_ID_OFFSET_64
    };
    unsigned reach = is_on_state(wait) ? REACH : 0;
    uint8_t bytes[REACH + GLIBC_BLOCK_POINTER_AFTER_ID + sizeof(uint64_t)] = {0};
    memory_read_resident(memory, wait->address - reach, bytes, sizeof bytes - REACH + reach);
    for (unsigned offset = 0; offset <= reach; offset += sizeof(uint32_t)) {
        const uint8_t *id = bytes + reach - offset;
        if ((int64_t)number_at(id + GLIBC_FUTEX_OFFSET_AFTER_ID, 8) == GLIBC_FUTEX_OFFSET &&
            number_at(id + GLIBC_BLOCK_POINTER_AFTER_ID, 8) ==
                wait->address - offset + GLIBC_BLOCK_AFTER_ID)
            return number_at(id, sizeof(uint32_t));
    }
    return 0;
}

static uint32_t read_glibc_x86(struct memory memory, const struct futex_wait *wait,
                               unsigned word_bytes)
{
    unsigned id_offset = word_bytes == 8 ? GLIBC_ID_OFFSET_64 : GLIBC_ID_OFFSET_32;
    unsigned reach = !is_on_state(wait) ? id_offset
                     : word_bytes == 8  ? GLIBC_REACH_64
                                        : GLIBC_REACH_32;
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
static uint32_t read_musl(struct memory memory, const struct futex_wait *wait, unsigned word_bytes,
                          struct musl_layout layout)
{
    unsigned id_offset = layout.words * word_bytes;
    uint64_t address = wait->address - MUSL_STATE_AFTER_ID - id_offset;
    uint8_t own[MUSL_MAX_WORDS * sizeof(uint64_t) + sizeof(uint32_t)] = {0}, next[sizeof own] = {0};
    memory_read_resident(memory, address, own, id_offset + sizeof(uint32_t));
    uint64_t next_address = number_at(own + (layout.previous_word + 1) * word_bytes, word_bytes);
    if (number_at(own, word_bytes) != address || next_address == address)
        return 0;
    memory_read_resident(memory, next_address, next, id_offset);
    return number_at(next, word_bytes) == next_address &&
                   number_at(next + layout.previous_word * word_bytes, word_bytes) == address
               ? number_at(own + id_offset, sizeof(uint32_t))
               : 0;
}

uint32_t join_read_thread(struct memory memory, const struct futex_wait *wait, unsigned word_bytes)
{
    if (!futex_wait_may_be_join(wait))
        return 0;
    if (is_private(wait))
        return read_musl(memory, wait, word_bytes, MUSL_X86)
                   ?: read_musl(memory, wait, word_bytes, MUSL_AARCH64);
    return read_glibc_x86(memory, wait, word_bytes) ?: read_glibc_64(memory, wait);
}

/* Each is looked at as by a join that waits on it. */
uint32_t thread_descriptor_read_id(struct memory memory, uint64_t thread_pointer,
                                   unsigned word_bytes)
{
    struct futex_wait glibc = {
        .address = thread_pointer + (word_bytes == 8 ? GLIBC_ID_OFFSET_64 : GLIBC_ID_OFFSET_32)};
    struct futex_wait musl = {.address = thread_pointer + (uint64_t)MUSL_X86.words * word_bytes +
                                         MUSL_STATE_AFTER_ID};
    struct futex_wait below = {thread_pointer - GLIBC_ID_BELOW_POINTER, .value = STATE_JOINABLE};
    return read_glibc_x86(memory, &glibc, word_bytes)
               ?: read_musl(memory, &musl, word_bytes, MUSL_X86)
               ?: read_glibc_64(memory, &below);
}
