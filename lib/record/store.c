#include "lib/record/store.h"

#include "lib/record/rotated_files.h"
#include "lib/record/rotation.h"

struct recording_store {
    struct store_options options;
    struct recording_writer *writer;
    struct store_status status; /* without the bytes of the writer's file */
    GError *failure;
    /* For a series: */
    struct shelf *shelf;
    struct carrier *carrier;
    uint64_t clock_us;
    uint64_t next_rotation_us;
    bool is_due;
};

struct recording_store *store_create(const struct store_options *options, GError **error)
{
    struct recording_store *store = g_new(struct recording_store, 1);
    *store = (struct recording_store){*options, .status.files = 1,
                                      .next_rotation_us = options->rotation_us};
    if (!options->rotation_us)
        store->writer = recording_writer_create(options->path, error);
    else if ((store->shelf = shelf_open(options->path, options->keep > 0, error)))
        store->writer = shelf_add(store->shelf, error);
    if (!store->writer) {
        store_destroy(store);
        return NULL;
    }
    recording_writer_limit(store->writer, options->max_bytes);
    store->carrier = store->shelf ? carrier_create(store->writer) : NULL;
    return store;
}

void store_destroy(struct recording_store *store)
{
    if (!store)
        return;
    g_clear_pointer(&store->carrier, carrier_destroy);
    recording_writer_destroy(store->writer);
    shelf_close(store->shelf);
    g_clear_error(&store->failure);
    g_free(store);
}

bool store_flush(struct recording_store *store, GError **error)
{
    if (!store->failure)
        recording_writer_flush(store->writer, &store->failure);
    if (store->failure)
        g_propagate_error(error, g_error_copy(store->failure));
    return !store->failure;
}

static void end_file(struct recording_store *store, enum end_reason reason)
{
    recording_writer_add(store->writer, &(struct record){RECORD_END, .end = {reason}});
    recording_writer_flush(store->writer, store->failure ? NULL : &store->failure);
}

/* The oldest file goes before the next one comes, unless it is the only one. */
static bool replace_writer(struct recording_store *store)
{
    if (!store_flush(store, NULL))
        return false;
    if (store->options.keep > 1)
        shelf_prune(store->shelf, store->options.keep - 1);
    struct recording_writer *next = shelf_add(store->shelf, &store->failure);
    end_file(store, next ? END_ROTATED : END_FAILURE);
    if (!next)
        return false;
    store->status.bytes += recording_writer_file_bytes(store->writer);
    store->status.files++;
    recording_writer_destroy(store->writer);
    store->writer = next;
    recording_writer_limit(next, store->options.max_bytes);
    return true;
}

/* Files that were mostly restatement would follow so fast that they swept away the useful ones. */
static bool rotate(struct recording_store *store)
{
    uint64_t max_bytes = store->options.max_bytes ?: UINT64_MAX;
    if (!replace_writer(store) || !carrier_move(store->carrier, store->writer) ||
        !store_flush(store, NULL) || recording_writer_file_bytes(store->writer) > max_bytes / 2)
        return false;
    shelf_prune(store->shelf, store->options.keep);
    return true;
}

/* A cost comes just after the processes' CPU times. Only there do these agree with the threads', as
 * they must for a file that is read alone. */
static void watch_clock(struct recording_store *store, const struct record *record)
{
    uint64_t period_us = store->options.rotation_us;
    store->clock_us += record->type == RECORD_TICK ? record->tick.elapsed_us : 0;
    store->is_due = record->type == RECORD_COST && store->clock_us >= store->next_rotation_us;
    if (store->is_due)
        store->next_rotation_us = (store->clock_us / period_us + 1) * period_us;
}

static bool add_to_series(struct recording_store *store, const struct record *record)
{
    if (store->is_due && record->type != RECORD_END && !rotate(store))
        return false;
    watch_clock(store, record);
    return carrier_add(store->carrier, record) ||
           (rotate(store) && carrier_add(store->carrier, record));
}

bool store_add(struct recording_store *store, const struct record *record)
{
    if (store->status.full || store->failure)
        return false;
    if (store->carrier ? add_to_series(store, record) : recording_writer_add(store->writer, record))
        return true;
    store->status.full = !store->failure;
    if (store->status.full)
        end_file(store, END_SIZE_LIMIT);
    return false;
}

struct store_status store_status(const struct recording_store *store)
{
    struct store_status status = store->status;
    status.bytes += recording_writer_file_bytes(store->writer);
    status.wrote_result = status.files > 1 || recording_writer_wrote_result(store->writer);
    return status;
}
