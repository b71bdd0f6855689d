#include "sampler/unwind/stack_link.h"

enum {
    SEARCHED_WORDS = 16,    /* to each side of the return address */
    MAX_TARGET_BYTES = 512, /* from where a link points to what a rule reads there */
    NEARBY_BYTES = 16 << 10,
};

static bool points_near(const struct snapshot *snapshot, uint64_t slot, uint64_t target)
{
    uint64_t word;
    return snapshot_read_word(snapshot, slot, &word) && target - word <= MAX_TARGET_BYTES;
}

/* A call pushes its return address just below the stack pointer. A callee that got it in a link
 * register may have saved it anywhere in its frame. Returns 0 if it has not. */
static uint64_t find_return_slot(const struct snapshot *snapshot, uint64_t sp, uint64_t pc)
{
    unsigned word_bytes = snapshot->architecture->word_bytes;
    if (!snapshot->architecture->link_register)
        return sp - word_bytes;
    for (uint64_t slot = sp - word_bytes, word;
         sp - slot <= NEARBY_BYTES && snapshot_read_return_address(snapshot, slot, &word);
         slot -= word_bytes)
        if (word == pc)
            return slot;
    return 0;
}

/* Returns 0 if no word near the middle, other than that, points to the target. */
static uint64_t find_link_near(const struct snapshot *snapshot, uint64_t middle, uint64_t target)
{
    for (uint64_t words = 1; words <= SEARCHED_WORDS; words++) {
        uint64_t bytes = words * snapshot->architecture->word_bytes;
        if (points_near(snapshot, middle + bytes, target))
            return middle + bytes;
        if (points_near(snapshot, middle - bytes, target))
            return middle - bytes;
    }
    return 0;
}

/* The frame itself saves a link above its stack pointer, and a callee saves one near the return
 * address. */
struct stack_link stack_link_describe(const struct snapshot *snapshot,
                                      const struct registers *registers, bool pc_is_saved,
                                      uint64_t target)
{
    const struct architecture *architecture = snapshot->architecture;
    uint64_t pc = registers->value[architecture->pc], sp = registers->value[architecture->sp];
    uint64_t slot = pc_is_saved ? find_return_slot(snapshot, sp, pc) : 0;
    uint64_t found = slot ? find_link_near(snapshot, sp - architecture->word_bytes, target)
                                ?: find_link_near(snapshot, slot, target)
                          : 0;
    return (struct stack_link){target, pc, found ? (int32_t)(found - slot) : 0};
}

bool stack_link_needs_more_bytes(const struct snapshot *snapshot, struct stack_link link)
{
    for (unsigned index = 0; link.target && index < SNAPSHOT_MAX_RANGES; index++) {
        const struct memory_range *range = &snapshot->ranges[index];
        if (range->length == 0)
            return false;
        if (link.target - (range->address + range->length) < NEARBY_BYTES)
            break;
    }
    return true;
}
