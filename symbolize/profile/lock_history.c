#include "symbolize/profile/lock_history.h"

#include <stdlib.h>

#include "lib/base/compare.h"
#include "lib/base/row_index.h"
#include "lib/record/reader/reader.h"

struct futex {
    struct record_lock last; /* its process and address are the key */
    uint32_t open_hold;
    uint32_t object;
};

struct lock_history {
    GArray *futexes;
    struct row_index *index;
    GArray *holds; /* of struct profile_hold, with a futex for an object */
};

struct lock_history *lock_history_create(void)
{
    struct lock_history *locks = g_new(struct lock_history, 1);
    locks->futexes = rows_create(sizeof(struct futex));
    locks->index = row_index_create(locks->futexes, offsetof(struct record_lock, kind));
    locks->holds = rows_create(sizeof(struct profile_hold));
    return locks;
}

void lock_history_destroy(struct lock_history *locks)
{
    row_index_destroy(locks->index);
    g_array_unref(locks->futexes);
    g_array_unref(locks->holds);
    g_free(locks);
}

static struct futex *futex_at(struct lock_history *locks, uint64_t process, uint64_t address)
{
    struct futex key = {.last = {.process = process, .address = address}};
    return row_index_get(locks->index, &key);
}

void lock_history_add(struct lock_history *locks, const struct profile *profile,
                      struct record_lock record, uint64_t time_unix_us)
{
    record.process += profile->processes->len - 1;
    record.holder += record.holder ? profile->threads->len - 1 : 0;
    struct futex *futex = futex_at(locks, record.process, record.address);
    struct profile_hold *open = &g_array_index(locks->holds, struct profile_hold, futex->open_hold);
    open->duration_us = time_unix_us - open->time_unix_us;
    if (record.kind != LOCK_UNKNOWN)
        futex->last = record;
    struct profile_hold hold = {time_unix_us, RECORDING_MAX_TOTAL,
                                futex - (struct futex *)(void *)locks->futexes->data,
                                record.holder};
    futex->open_hold = record.holder ? rows_append(locks->holds, &hold) : 0;
}

struct record_lock lock_history_find(struct lock_history *locks,
                                     const struct profile_object *object)
{
    return object->kind == OBJECT_FUTEX ? futex_at(locks, object->process, object->value)->last
                                        : (struct record_lock){0};
}

void lock_history_assign(struct lock_history *locks, const struct profile_object *object,
                         uint32_t row)
{
    if (object->kind == OBJECT_FUTEX)
        futex_at(locks, object->process, object->value)->object = row;
}

static int compare_holds(const void *left_pointer, const void *right_pointer)
{
    const struct profile_hold *left = left_pointer, *right = right_pointer;
    return COMPARE(left->object, right->object) ?: COMPARE(left->time_unix_us, right->time_unix_us) ?: COMPARE(left->duration_us, right->duration_us);
}

/* An rwlock has two futexes, and both report the same holder. */
static void drop_overlaps(GArray *holds)
{
    struct profile_hold *rows = (void *)holds->data;
    qsort(rows + 1, holds->len - 1, sizeof *rows, compare_holds);
    uint32_t kept = 0;
    for (uint32_t number = 1; number < holds->len; number++) {
        struct profile_hold hold = rows[number], *last = &rows[kept];
        uint64_t end_us = hold.time_unix_us + hold.duration_us,
                 last_end_us = last->time_unix_us + last->duration_us;
        bool touches = last->object == hold.object && hold.time_unix_us <= last_end_us;
        if (touches && last->thread == hold.thread) {
            last->duration_us = MAX(end_us, last_end_us) - last->time_unix_us;
            continue;
        }
        if (touches)
            last->duration_us = hold.time_unix_us - last->time_unix_us;
        rows[++kept] = hold;
    }
    g_array_set_size(holds, kept + 1);
}

void lock_history_fill(const struct lock_history *locks, struct profile *profile)
{
    for (uint32_t number = 1; number < locks->holds->len; number++) {
        struct profile_hold hold = g_array_index(locks->holds, struct profile_hold, number);
        uint64_t end_unix_us = profile_thread(profile, hold.thread)->end_unix_us;
        hold.object = g_array_index(locks->futexes, struct futex, hold.object).object;
        hold.duration_us = MIN(hold.duration_us, end_unix_us - hold.time_unix_us);
        if (hold.object && hold.time_unix_us <= end_unix_us)
            rows_append(profile->holds, &hold);
    }
    drop_overlaps(profile->holds);
}
