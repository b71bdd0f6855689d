/* Reads a recording, and passes on only records that keep every rule of stopframe-rec(5). */
#pragma once

#include "lib/record/record.h"

/* How much of a file could be read. */
struct recording_extent {
    uint64_t file_bytes; /* up to the end of the last whole frame */
    bool cut_off;        /* it lacks its end record */
    struct recording_damage {
        unsigned places;
        uint64_t first_offset;
        const char *first_fault; /* static */
        uint64_t skipped_bytes;
        bool lost_records; /* false if only foreign bytes were skipped */
        uint64_t lost_us;  /* the recorded time that was in the lost frames */
    } damage;
};

/* Gives the records of the file at path, or of standard input for "-", to sink in order. A file
 * that is cut off or has damaged frames is read as far as possible, and fails only if nothing is
 * left of it. The extent shows damage before the sink gets the next record. After a failure the
 * sink has had the records before the fault. */
bool recording_read(const char *path, struct record_sink sink, struct recording_extent *extent,
                    GError **error);

/* Reads these two fields of the start record. Both are 0 unless path is a regular file with one. */
void recording_find_series(const char *path, uint64_t *series, uint64_t *part);

/* What messages call the file at path. */
const char *recording_title(const char *path);

/* Whether path is a regular file with the header of a recording, of any version. */
bool recording_is_at(const char *path);
