#include "symbolize/profile/hold_log.h"

#include <stdlib.h>

#include "lib/base/row_index.h"
#include "lib/record/reader.h"

struct futex {
    struct record_lock last; /* its process and address are the key */
    uint32_t open_hold;
    uint32_t object;
};

struct hold_log {
    GArray *futexes;
    struct row_index *index;
    GArray *holds; /* of struct profile_hold, with a futex for an object */
};

struct hold_log *hold_log_create(void)
{
    struct hold_log *log = g_new(struct hold_log, 1);
    log->futexes = rows_create(sizeof(struct futex));
    log->index = row_index_create(log->futexes, offsetof(struct record_lock, kind));
    log->holds = rows_create(sizeof(struct profile_hold));
    return log;
}

void hold_log_destroy(struct hold_log *log)
{
    row_index_destroy(log->index);
    g_array_unref(log->futexes);
    g_array_unref(log->holds);
    g_free(log);
}

static struct futex *futex_at(struct hold_log *log, uint64_t process, uint64_t address)
{
    uint32_t row = row_index_add(log->index,
                                 &(struct futex){.last = {.process = process, .address = address}});
    return &g_array_index(log->futexes, struct futex, row);
}

void hold_log_add(struct hold_log *log, struct record_lock record, uint64_t time_unix_us)
{
    struct futex *futex = futex_at(log, record.process, record.address);
    struct profile_hold *open = &g_array_index(log->holds, struct profile_hold, futex->open_hold);
    open->duration_us = time_unix_us - open->time_unix_us;
    if (record.kind != LOCK_UNKNOWN)
        futex->last = record;
    struct profile_hold hold = {time_unix_us, RECORDING_MAX_TOTAL,
                                futex - (struct futex *)(void *)log->futexes->data, record.holder};
    futex->open_hold = record.holder ? rows_append(log->holds, &hold) : 0;
}

struct record_lock hold_log_find(struct hold_log *log, const struct profile_object *object)
{
    return object->kind == OBJECT_FUTEX ? futex_at(log, object->process, object->value)->last
                                        : (struct record_lock){0};
}

void hold_log_assign(struct hold_log *log, const struct profile_object *object, uint32_t row)
{
    if (object->kind == OBJECT_FUTEX)
        futex_at(log, object->process, object->value)->object = row;
}

static int compare_holds(const void *left_pointer, const void *right_pointer)
{
    const struct profile_hold *left = left_pointer, *right = right_pointer;
    return (left->object > right->object) - (left->object < right->object)
               ?: (left->time_unix_us > right->time_unix_us) - (left->time_unix_us < right->time_unix_us)
               ?: (left->duration_us > right->duration_us) - (left->duration_us < right->duration_us);
}

/* An rwlock has two futexes, and each tells of the same holder. */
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

void hold_log_fill(const struct hold_log *log, struct profile *profile)
{
    for (uint32_t number = 1; number < log->holds->len; number++) {
        struct profile_hold hold = g_array_index(log->holds, struct profile_hold, number);
        uint64_t end_unix_us = profile_thread(profile, hold.thread)->end_unix_us;
        hold.object = g_array_index(log->futexes, struct futex, hold.object).object;
        hold.duration_us = MIN(hold.duration_us, end_unix_us - hold.time_unix_us);
        if (hold.object && hold.time_unix_us <= end_unix_us)
            rows_append(profile->holds, &hold);
    }
    drop_overlaps(profile->holds);
}
