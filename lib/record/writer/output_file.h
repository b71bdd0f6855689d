/* Creates and locks the file that a recording goes to. If a file is already there, the recording
 * goes to a temporary file beside it, and replaces it only once it has a result. */
#pragma once

#include "lib/base/failure.h"

struct output_file {
    int descriptor; /* a regular file stays locked while it is open */
    char *path;     /* NULL for a stream, and once the file is kept */
    /* While an earlier file is still in its place: */
    char *temporary_path;
    int earlier; /* holds its lock */
};

/* See recording_writer_create for the rules. Needs output_file_close only after success. */
bool output_file_open(struct output_file *file, const char *path, GError **error);

/* Gives the file its final name, and renames an earlier one to PATH.old. */
bool output_file_keep(struct output_file *file, GError **error);

/* Unless the file was kept, this removes it if it is temporary or is_useless. */
void output_file_close(struct output_file *file, bool is_useless);
