#include "lib/record/rotation/store.h"

#include "lib/record/rotation/rotation.h"

struct recording_store {
    struct store_options options;
    struct recording_writer *writer;
    struct store_status status; /* without the bytes of the writer's file */
    GError *failure;
    /* For a series: */
    struct rotated_files *files;
    struct rotation *rotation;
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
    else if ((store->files = rotated_files_open(options->path, options->keep > 0, error)))
        store->writer = rotated_files_add(store->files, error);
    if (!store->writer) {
        store_destroy(store);
        return NULL;
    }
    recording_writer_limit(store->writer, options->max_bytes);
    store->rotation = store->files ? rotation_create(store->writer) : NULL;
    return store;
}

void store_destroy(struct recording_store *store)
{
    if (!store)
        return;
    g_clear_pointer(&store->rotation, rotation_destroy);
    recording_writer_destroy(store->writer);
    rotated_files_close(store->files);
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

static void close_file(struct recording_store *store, const char *path, bool is_of_use)
{
    const struct store_options *options = &store->options;
    store->status.bytes += recording_writer_file_bytes(store->writer);
    g_clear_pointer(&store->writer, recording_writer_destroy);
    if (is_of_use && options->on_finished && options->on_finished(options->context, path))
        rotated_files_spare(store->files, path, true);
}

void store_close(struct recording_store *store)
{
    close_file(store, store->files ? rotated_files_newest(store->files) : NULL,
               store->files && store_status(store).wrote_result);
}

void store_release(struct recording_store *store, const char *path)
{
    rotated_files_spare(store->files, path, false);
    rotated_files_prune(store->files, store->options.keep);
}

/* The oldest file is removed before the next is created, unless it is the only one. */
static bool replace_writer(struct recording_store *store)
{
    if (!store_flush(store, NULL))
        return false;
    if (store->options.keep > 1)
        rotated_files_prune(store->files, store->options.keep - 1);
    g_autofree char *finished = g_strdup(rotated_files_newest(store->files));
    struct recording_writer *next = rotated_files_add(store->files, &store->failure);
    end_file(store, next ? END_ROTATED : END_FAILURE);
    if (!next)
        return false;
    close_file(store, finished, true);
    store->status.files++;
    store->writer = next;
    recording_writer_limit(next, store->options.max_bytes);
    return true;
}

/* This fails if the restated records take half a file. Such files would follow each other so fast
 * that pruning removed all the useful ones. */
static bool rotate(struct recording_store *store)
{
    uint64_t max_bytes = store->options.max_bytes ?: UINT64_MAX;
    if (!replace_writer(store) || !rotation_next_file(store->rotation, store->writer) ||
        !store_flush(store, NULL) || recording_writer_file_bytes(store->writer) > max_bytes / 2)
        return false;
    rotated_files_prune(store->files, store->options.keep);
    return true;
}

/* A file ends only after a RECORD_COST, which follows the processes' CPU times. Only there do those
 * agree with the threads' times, as they must in a file that is read alone. */
static void check_if_due(struct recording_store *store, const struct record *record)
{
    uint64_t period_us = store->options.rotation_us;
    store->clock_us += record->type == RECORD_TICK ? record->tick.elapsed_us : 0;
    store->is_due = record->type == RECORD_COST && store->clock_us >= store->next_rotation_us &&
                    store->clock_us < (store->options.duration_us ?: UINT64_MAX);
    if (store->is_due)
        store->next_rotation_us = (store->clock_us / period_us + 1) * period_us;
}

static bool add_to_series(struct recording_store *store, const struct record *record)
{
    if (store->is_due && record->type != RECORD_END && !rotate(store))
        return false;
    check_if_due(store, record);
    return rotation_add(store->rotation, record) ||
           (rotate(store) && rotation_add(store->rotation, record));
}

bool store_add(struct recording_store *store, const struct record *record)
{
    if (store->status.full || store->failure)
        return false;
    if (store->rotation ? add_to_series(store, record)
                        : recording_writer_add(store->writer, record))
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
