#include "sampler/goroutines/scan.h"

#include "lib/base/clock.h"

enum {
    ACTIVE_US = 2000000, /* a goroutine that has not run for this long is quiet */
    CROWD = 64,
    MAX_ATTEMPTS = 8,
    MAX_COPY_BYTES = 2 << 20,
    MAX_BATCH_BYTES = 4 << 20,
    /* A copy reaches as deep as the last one, up to this. Otherwise deep places would be missed
     * more often than others. */
    KEPT_COPY_BYTES = 8192,
    SLACK_BYTES = 256,
};

struct slot_batch {
    unsigned count;
    unsigned indexes[GOROUTINE_BATCH];
};

struct goroutine_scan *goroutine_scan_create(struct go_program *program, bool is_dump,
                                             uint64_t start_us)
{
    struct goroutine_scan scan = {
        .program = program,
        .is_dump = is_dump,
        .places = places_create(),
        .slots = g_array_new(false, true, sizeof(struct slot)),
        .globals = g_hash_table_new(NULL, NULL),
        .addresses = g_array_new(false, false, sizeof(uint64_t)),
        .is_active = g_byte_array_new(),
        .listed_us = start_us,
        .buffer = g_byte_array_new(),
        .stack = g_new(struct goroutine_stack, 1),
    };
    return g_memdup2(&scan, sizeof scan);
}

void goroutine_scan_destroy(struct goroutine_scan *scan)
{
    g_hash_table_unref(scan->places);
    g_array_unref(scan->slots);
    g_hash_table_unref(scan->globals);
    g_array_unref(scan->addresses);
    g_byte_array_unref(scan->is_active);
    g_byte_array_unref(scan->buffer);
    g_free(scan->stack);
    go_program_destroy(scan->program);
    g_free(scan);
}

static void count_time(const struct goroutine_scan *scan, struct slot *slot)
{
    if (slot->place)
        place_add_wait(slot->place,
                       (struct wait_sum){slot->object, .wait_us = scan->now_us - slot->seen_us});
    slot->seen_us = scan->now_us;
    slot->round = scan->rounds;
}

/* The time that a goroutine runs, or is in a system call, is its thread's. */
static bool is_of_interest(const struct goroutine_scan *scan, const struct goroutine *goroutine)
{
    return goroutine->status != GOROUTINE_NONE &&
           (scan->is_dump || !goroutine_is_on_thread(goroutine));
}

static bool has_stack(const struct goroutine *goroutine)
{
    return goroutine->sp >= goroutine->stack_low && goroutine->sp < goroutine->stack_high;
}

static uint64_t end_of_copy(const struct goroutine *goroutine)
{
    return goroutine->sp + MIN(goroutine->stack_high - goroutine->sp, MAX_COPY_BYTES);
}

static void plan_copy(struct slot *slot, const struct goroutine *goroutine)
{
    if (!has_stack(goroutine))
        return;
    uint64_t high = end_of_copy(goroutine);
    uint64_t bytes = MAX(high - goroutine->sp + SLACK_BYTES,
                         MIN(slot->copy_high - slot->copy_low, KEPT_COPY_BYTES));
    slot->copy_low = high - MIN(bytes, high - goroutine->stack_low);
    slot->copy_high = high;
}

static bool is_complete(const struct goroutine_copy *copy)
{
    const struct goroutine *goroutine = &copy->goroutine;
    return copy->kept_still && has_stack(goroutine) && goroutine->sp >= copy->stack.address &&
           end_of_copy(goroutine) <= copy->stack.address + copy->stack.length;
}

static struct place *enter_place(struct goroutine_scan *scan, const struct goroutine_copy *copy)
{
    struct goroutine_stack *stack = scan->stack;
    if (!is_of_interest(scan, &copy->goroutine))
        return NULL;
    go_program_unwind(scan->program, copy, stack);
    if (!scan->is_dump)
        stack->creator = 0;
    const char *state = go_program_state_name(scan->program, &copy->goroutine);
    return stack->is_runtimes ? NULL : places_enter(scan->places, state, stack);
}

static void accept_copy(struct goroutine_scan *scan, unsigned index,
                        const struct goroutine_copy *copy)
{
    struct slot *slot = scan_slot(scan, index);
    bool has_run = copy->goroutine.id != slot->seen.id || copy->goroutine.runs != slot->seen.runs;
    if (slot->place) {
        slot->place->users--;
        place_add_wait(slot->place, (struct wait_sum){slot->object, .wakeups = has_run});
    }
    slot->seen = copy->goroutine;
    slot->place = enter_place(scan, copy);
    slot->object = slot->place ? scan->stack->object : 0;
    /* A first look cannot tell what is busy, but a crowd at one place seldom is. */
    bool is_in_crowd = slot->place && slot->place->users > CROWD;
    if (slot->was_seen ? has_run : !is_in_crowd)
        slot->active_until_us = scan->now_us + ACTIVE_US;
    slot->was_seen = true;
    scan->is_active->data[index] = scan->now_us < slot->active_until_us;
}

/* Returns false if another attempt may do better. */
static bool judge_copy(struct goroutine_scan *scan, unsigned index, struct goroutine_copy *copy,
                       bool is_last)
{
    struct slot *slot = scan_slot(scan, index);
    const struct goroutine *goroutine = &copy->goroutine;
    bool wants_stack = is_of_interest(scan, goroutine) && goroutine->status != GOROUTINE_RUNNING;
    plan_copy(slot, goroutine);
    copy->kept_still = is_complete(copy);
    if (wants_stack && !copy->kept_still && !is_last)
        return false;
    accept_copy(scan, index, copy);
    count_time(scan, slot);
    return true;
}

/* Returns how many of the slots it has tried, and moves those that need another attempt to the
 * end of `again`. */
static unsigned attempt(struct goroutine_scan *scan, const unsigned *indexes, unsigned count,
                        bool is_last, struct slot_batch *again)
{
    struct goroutine_copy copies[GOROUTINE_BATCH];
    unsigned tried = 0;
    for (size_t bytes = 0; tried < count && bytes < MAX_BATCH_BYTES; tried++) {
        const struct slot *slot = scan_slot(scan, indexes[tried]);
        copies[tried] = (struct goroutine_copy){
            g_array_index(scan->addresses, uint64_t, indexes[tried]),
            .stack = {slot->copy_low, .length = slot->copy_high - slot->copy_low}};
        bytes += copies[tried].stack.length;
    }
    goroutines_copy(&scan->program->layout, scan->program->memory, copies, tried, scan->buffer);
    for (unsigned number = 0; number < tried; number++)
        if (!judge_copy(scan, indexes[number], &copies[number], is_last))
            again->indexes[again->count++] = indexes[number];
    return tried;
}

static void look(struct goroutine_scan *scan, struct slot_batch batch)
{
    for (unsigned attempts = 1; batch.count > 0; attempts++) {
        struct slot_batch again = {0};
        for (unsigned done = 0; done < batch.count;)
            done += attempt(scan, batch.indexes + done, batch.count - done,
                            attempts == MAX_ATTEMPTS, &again);
        batch = again;
    }
}

/* Reads no stacks but those of the goroutines that have changed. */
static void look_if_changed(struct goroutine_scan *scan, const struct slot_batch *batch)
{
    uint64_t addresses[GOROUTINE_BATCH];
    struct goroutine goroutines[GOROUTINE_BATCH];
    for (unsigned number = 0; number < batch->count; number++)
        addresses[number] = g_array_index(scan->addresses, uint64_t, batch->indexes[number]);
    goroutines_read(&scan->program->layout, scan->program->memory, addresses, batch->count,
                    goroutines);
    struct slot_batch changed = {0};
    for (unsigned number = 0; number < batch->count; number++) {
        struct slot *slot = scan_slot(scan, batch->indexes[number]);
        if (goroutines_equal(&goroutines[number], &slot->seen)) {
            count_time(scan, slot);
            continue;
        }
        plan_copy(slot, &goroutines[number]);
        changed.indexes[changed.count++] = batch->indexes[number];
    }
    look(scan, changed);
}

bool goroutine_scan_begin_round(struct goroutine_scan *scan, uint64_t now_us)
{
    if (!goroutines_list(&scan->program->layout, scan->program->memory, scan->addresses))
        return false;
    unsigned index = scan->slots->len, count = scan->addresses->len;
    scan->now_us = now_us;
    scan->rounds++;
    g_array_set_size(scan->slots, count);
    g_byte_array_set_size(scan->is_active, count);
    while (index < count) {
        struct slot_batch batch = {0};
        for (; index < count && batch.count < GOROUTINE_BATCH; index++) {
            scan_slot(scan, index)->seen_us = scan->listed_us;
            scan->is_active->data[index] = false;
            batch.indexes[batch.count++] = index;
        }
        look_if_changed(scan, &batch);
    }
    scan->listed_us = now_us;
    return true;
}

/* Goes on round the slots of one kind, and takes at least one batch of them. */
static void visit(struct goroutine_scan *scan, bool active, int64_t deadline_ns)
{
    unsigned count = scan->slots->len, left = count, *next = &scan->next[active];
    do {
        struct slot_batch batch = {0};
        for (; left > 0 && batch.count < GOROUTINE_BATCH; left--) {
            if (scan->is_active->data[*next] == active &&
                scan_slot(scan, *next)->round != scan->rounds)
                batch.indexes[batch.count++] = *next;
            *next = *next + 1 < count ? *next + 1 : 0;
        }
        /* A busy goroutine may seem unchanged, since its count of runs has only eight bits. */
        if (active)
            look(scan, batch);
        else
            look_if_changed(scan, &batch);
    } while (left > 0 && clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < deadline_ns);
}

void goroutine_scan_finish_round(struct goroutine_scan *scan, int64_t allowed_ns)
{
    int64_t start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    visit(scan, true, start_ns + allowed_ns / 2);
    visit(scan, false, start_ns + allowed_ns);
}

void goroutine_scan_settle(struct goroutine_scan *scan, uint64_t now_us)
{
    scan->now_us = scan->listed_us = now_us;
    for (unsigned index = 0; index < scan->slots->len; index++)
        count_time(scan, scan_slot(scan, index));
}
