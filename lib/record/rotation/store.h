/* Where `record` puts its records: one file, or a series of files that each stand alone. */
#pragma once

#include "lib/record/rotation/rotated_files.h"

struct store_options {
    const char *path;
    uint64_t max_bytes;   /* of each file; 0 for no limit */
    uint64_t rotation_us; /* recorded time for each file; 0 for a single one */
    uint64_t duration_us; /* of the recording, at which no further file is begun; 0 if unknown */
    unsigned keep;        /* how many files, including the one being written; 0 for all */
    /* If set, it is told of each file of a series that is complete and closed. If it returns true,
     * the file is not removed until store_release. */
    bool (*on_finished)(void *context, const char *path);
    void *context;
};

struct store_status {
    uint64_t bytes; /* these two include files that have been removed */
    uint64_t files;
    bool wrote_result; /* see recording_writer_create */
    bool full;         /* the size limit has ended the recording */
};

struct recording_store;

/* Opens the first file. A single one is made as by recording_writer_create. */
struct recording_store *store_create(const struct store_options *options, GError **error);

/* Does not flush. Accepts NULL. */
void store_destroy(struct recording_store *store);

/* The stream must come from the sampler. False if the recording ended before this record. */
bool store_add(struct recording_store *store, const struct record *record);

/* Also reports any earlier failure. */
bool store_flush(struct recording_store *store, GError **error);

/* Closes the last file. After this the store only releases files. */
void store_close(struct recording_store *store);

/* Lets a file be removed, at once if it is too old. */
void store_release(struct recording_store *store, const char *path);

struct store_status store_status(const struct recording_store *store);
