#include "sampler/unwind/other_stacks.h"

#include "sampler/unwind/runtimes/runtimes.h"

enum {
    MAX_ATTEMPTS = 2 * SNAPSHOT_MAX_RANGES,
    CALLER_FRAME_BYTES = 1024,  /* copied below where a link points */
    LINK_DRIFT_BYTES = 8 << 10, /* how far from its old target a link is still recognized */
    SWITCH_CODE_BYTES = 256,    /* a function that switches stacks is no longer than this */
    OWN_STACK_BYTES = 64 << 10, /* below its top, which is nearly always part of a thread's stack */
    HANDLER_FRAME_BYTES = 16 << 10,
    SAME_HEAP_BYTES = 1 << 30,
};

struct search {
    const struct other_stacks *stacks;
    struct snapshot *snapshot;
    unsigned count, scanned; /* of ranges */
    unsigned attempts;
    unsigned unplaced; /* a bit for each known link that is in use, but at no known offset */
};

static uint64_t distance(uint64_t left, uint64_t right)
{
    return MAX(left, right) - MIN(left, right);
}

static unsigned count_links(const struct known_links *known)
{
    return MIN(known->added, KNOWN_LINK_COUNT);
}

bool known_links_add(struct known_links *known, struct stack_link link)
{
    for (unsigned index = 0; index < count_links(known); index++) {
        const struct stack_link *old = &known->links[index];
        if (old->pc == link.pc && old->offset == link.offset &&
            (link.offset || distance(old->target, link.target) < LINK_DRIFT_BYTES / 2))
            return false;
    }
    known->links[known->added++ % KNOWN_LINK_COUNT] = link;
    return true;
}

static bool is_copied(const struct search *search, uint64_t address)
{
    uint64_t byte;
    return snapshot_read(search->snapshot, address, 1, &byte);
}

static void follow(struct search *search, uint64_t address, size_t below)
{
    if (address <= below || search->count == SNAPSHOT_MAX_RANGES || is_copied(search, address) ||
        search->attempts++ >= MAX_ATTEMPTS)
        return;
    search->stacks->copy(search->stacks->context, address, below);
    search->count = snapshot_count_ranges(search->snapshot);
}

/* Calls this for each aligned word of a range. */
typedef void word_visitor(void *context, uint64_t slot, uint64_t word);

static inline void visit_words(struct memory_range range, unsigned word_bytes, word_visitor *visit,
                               void *context)
{
    for (size_t at = -range.address % word_bytes; at + word_bytes <= range.length;
         at += word_bytes) {
        uint64_t word = 0;
        if (word_bytes == sizeof word)
            memcpy(&word, range.bytes + at, sizeof word);
        else
            memcpy(&word, range.bytes + at, sizeof(uint32_t));
        visit(context, range.address + at, word);
    }
}

static void follow_known_link(void *context, uint64_t slot, uint64_t word)
{
    struct search *search = context;
    const struct known_links *known = search->stacks->known;
    word &= ~search->snapshot->signature_mask;
    for (unsigned index = 0; index < count_links(known); index++) {
        const struct stack_link *link = &known->links[index];
        uint64_t target;
        if (G_LIKELY(word != link->pc))
            continue;
        if (!link->offset)
            search->unplaced |= 1U << index;
        else if (snapshot_read_word(search->snapshot, slot + link->offset, &target))
            follow(search, target, CALLER_FRAME_BYTES);
    }
}

struct pointer_search {
    const struct search *search;
    uint64_t low, lowest;
};

static void note_pointer(void *context, uint64_t slot G_GNUC_UNUSED, uint64_t word)
{
    struct pointer_search *pointers = context;
    if (word - pointers->low < pointers->lowest - pointers->low &&
        !is_copied(pointers->search, word))
        pointers->lowest = word;
}

/* Follows the lowest pointer, in a register or in the copy, to a place between these addresses. */
static void follow_pointer_into(struct search *search, uint64_t low, uint64_t high)
{
    const struct snapshot *snapshot = search->snapshot;
    struct pointer_search pointers = {search, low, high};
    for (unsigned number = 0; number < snapshot->architecture->register_count; number++)
        note_pointer(&pointers, 0, snapshot->registers.value[number]);
    for (unsigned index = 0; index < search->count; index++)
        visit_words(snapshot->ranges[index], snapshot->architecture->word_bytes, note_pointer,
                    &pointers);
    if (pointers.lowest != high)
        follow(search, pointers.lowest, CALLER_FRAME_BYTES);
}

/* The first frame pointer in the chain that lies outside the copy, or 0. */
static uint64_t end_of_frame_pointers(const struct snapshot *snapshot)
{
    unsigned number = snapshot->architecture->fp, descents = 0;
    uint64_t fp =
        snapshot->registers.known & REGISTER_BIT(number) ? snapshot->registers.value[number] : 0;
    for (uint64_t next; snapshot_read_word(snapshot, fp, &next); fp = next)
        if (next <= fp && ++descents > SNAPSHOT_MAX_RANGES)
            return 0;
    return fp;
}

/* Go keeps a signal stack just above the scheduler's, so the copy may hold the frame of an old
 * signal. In a handler that still runs, the chain of frame pointers leads to just above the
 * interrupted stack pointer. */
static bool is_old_signal(const struct search *search, uint64_t interrupted_sp)
{
    if (!search->stacks->has_frame_pointers)
        return false;
    uint64_t fp = end_of_frame_pointers(search->snapshot);
    return search->scanned > 0 ||
           (fp && distance(fp, search->snapshot->ranges[0].address) < SAME_HEAP_BYTES &&
            fp - interrupted_sp > HANDLER_FRAME_BYTES);
}

static void scan_range(struct search *search, struct memory_range range)
{
    const struct architecture *architecture = search->snapshot->architecture;
    uint64_t interrupted_sp = architecture->find_interrupted_sp(range);
    if (interrupted_sp && !is_old_signal(search, interrupted_sp))
        follow(search, interrupted_sp, architecture->red_zone_bytes);
    if (search->stacks->known->added)
        visit_words(range, architecture->word_bytes, follow_known_link, search);
}

/* Tries the ways that are less sure, until one of them adds a range. */
static void follow_likely_link(struct search *search)
{
    const struct other_stacks *stacks = search->stacks;
    struct left_stack *left = &search->snapshot->left_stack;
    if (stacks->has_frame_pointers && !left->owner) {
        *left = runtimes_find_left_stack(search->snapshot, stacks->memory);
        follow(search, left->sp, search->snapshot->architecture->red_zone_bytes);
    }
    if (stacks->has_frame_pointers || search->unplaced)
        follow(search, end_of_frame_pointers(search->snapshot), CALLER_FRAME_BYTES);
    for (unsigned index = 0; index < KNOWN_LINK_COUNT && search->scanned == search->count;
         index++) {
        uint64_t target = stacks->known->links[index].target;
        if (search->unplaced & 1U << index && target > LINK_DRIFT_BYTES)
            follow_pointer_into(search, target - LINK_DRIFT_BYTES, target + LINK_DRIFT_BYTES);
    }
    /* Most switches are from the thread's own stack, and so need no word from the unwinder. */
    if (search->scanned == search->count && !stacks->has_frame_pointers &&
        stacks->own_top > OWN_STACK_BYTES && !is_copied(search, stacks->own_top - 1))
        follow_pointer_into(search, stacks->own_top - OWN_STACK_BYTES, stacks->own_top);
}

void other_stacks_copy(const struct other_stacks *stacks)
{
    struct snapshot *snapshot = stacks->snapshot;
    struct search search = {stacks, snapshot, .count = snapshot_count_ranges(snapshot)};
    uint64_t pc = snapshot->registers.value[snapshot->architecture->pc];
    unsigned number = snapshot->architecture->link_register;
    uint64_t unsaved = number ? snapshot->registers.value[number] & ~snapshot->signature_mask : 0;
    for (unsigned index = 0; index < count_links(stacks->known); index++)
        if (distance(pc, stacks->known->links[index].pc) < SWITCH_CODE_BYTES ||
            unsaved == stacks->known->links[index].pc)
            search.unplaced |= 1U << index;
    while (search.scanned < search.count) {
        scan_range(&search, snapshot->ranges[search.scanned]);
        if (++search.scanned == search.count)
            follow_likely_link(&search);
    }
}
