/* Claims the file that a recording goes to. One that is already there is left alone until the new
 * recording is worth having; till then that goes to a temporary file beside it. */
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

/* Gives the file its name for good, and makes an earlier one PATH.old. */
bool output_file_keep(struct output_file *file, GError **error);

/* A file that has not been kept is removed if it is worthless, or would displace another. */
void output_file_close(struct output_file *file, bool is_worthless);
