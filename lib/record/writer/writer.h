/* Appends records to a recording. Whatever has been flushed is a valid recording. */
#pragma once

#include "lib/record/record.h"

struct recording_writer;

/* Starts a recording at path with mode 0600, or on standard output for "-". An existing file is
 * renamed to PATH.old only once a result has been written, which means a sample or an end record
 * other than END_FAILURE. It is an error if another writer still has that file open. */
struct recording_writer *recording_writer_create(const char *path, GError **error);

/* Starts a recording in memory, which is gone once the writer is destroyed. */
struct recording_writer *recording_writer_create_in_memory(GError **error);

/* Starts a recording in an open file, and takes over the descriptor, also on failure. */
struct recording_writer *recording_writer_create_on(int descriptor, const char *title,
                                                    GError **error);

/* The file will never be larger than this, its end record included. 0 is no limit. */
void recording_writer_limit(struct recording_writer *writer, uint64_t max_bytes);

/* A path at which this process can read a recording in memory. Free it with g_free. */
char *recording_writer_readable_path(const struct recording_writer *writer);

/* Closes the file without flushing. Accepts NULL. */
void recording_writer_destroy(struct recording_writer *writer);

/* Buffers a record. Texts beyond RECORD_MAX_TEXT_BYTES are shortened. A failure to write is kept
 * for the next flush, and nothing is written after it. Returns false if the record would exceed the
 * size limit. From then on the writer refuses every record except RECORD_END. */
bool recording_writer_add(struct recording_writer *writer, const struct record *record);

bool recording_writer_flush(struct recording_writer *writer, GError **error);

bool recording_writer_wrote_result(const struct recording_writer *writer);
uint64_t recording_writer_file_bytes(const struct recording_writer *writer);
