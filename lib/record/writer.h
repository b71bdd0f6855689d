/* Appends records to a recording. Whatever has been flushed is a valid recording. */
#pragma once

#include "lib/record/record.h"

struct recording_writer;

/* Starts a recording at path with mode 0600, or on standard output for "-". A file already there
 * becomes PATH.old once a result has been written: a sample, or an end that is no failure. After a
 * failure before that it stays as it is. It is an error if another writer still has it. */
struct recording_writer *recording_writer_create(const char *path, GError **error);

/* Starts one that is in no folder, and is gone once the writer is destroyed. */
struct recording_writer *recording_writer_create_in_memory(GError **error);

/* Starts one on an open file, and takes over the descriptor, also on failure. */
struct recording_writer *recording_writer_create_on(int descriptor, const char *title,
                                                    GError **error);

/* The file will never be larger than this, its end record included. 0 is no limit. */
void recording_writer_limit(struct recording_writer *writer, uint64_t max_bytes);

/* Where this process can read what has been flushed to memory. Free it with g_free. */
char *recording_writer_readable_path(const struct recording_writer *writer);

/* Closes the file without flushing. Accepts NULL. */
void recording_writer_destroy(struct recording_writer *writer);

/* Buffers a record. Texts beyond RECORD_MAX_TEXT_BYTES are shortened. A failure to write is kept
 * for the next flush, and nothing is written after it. False if the record was refused because the
 * file is full, as every later one will be, except RECORD_END. */
bool recording_writer_add(struct recording_writer *writer, const struct record *record);

bool recording_writer_flush(struct recording_writer *writer, GError **error);

bool recording_writer_wrote_result(const struct recording_writer *writer);
uint64_t recording_writer_file_bytes(const struct recording_writer *writer);
