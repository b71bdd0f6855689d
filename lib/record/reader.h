/* Reads a recording, and passes on only records that keep every rule of stopframe-rec(5). */
#pragma once

#include "lib/record/record.h"

/* No sum of times or counts over one recording exceeds this, nor does any thread's share of the
 * clock or of the ticks when added up over all threads. */
#define RECORDING_MAX_TOTAL (UINT64_C(1) << 56)

struct recording_extent {
    uint64_t file_bytes; /* up to the end of the last whole frame */
    bool cut_off;        /* it lacks its end record */
    struct recording_damage {
        unsigned places;
        uint64_t first_offset;
        const char *first_fault; /* static */
        uint64_t skipped_bytes;
        bool lost_records; /* and not just bytes that never belonged to it */
        uint64_t lost_us;  /* of time between parts that were read */
    } damage;
};

/* Gives the records of the file at path, or of standard input for "-", to sink in order. A file
 * that was cut off is no failure, nor is one with damaged frames, unless nothing is left of it. The
 * extent tells of damage before the sink gets the next record. After a failure the sink has had the
 * records before the fault. */
bool recording_read(const char *path, struct record_sink sink, struct recording_extent *extent,
                    GError **error);

/* Gives what the start record says of its series, if path is a regular file that has one. */
void recording_find_series(const char *path, uint64_t *series, uint64_t *part);

/* What messages call the file at path. */
const char *recording_title(const char *path);

/* Whether path is a regular file that starts as a recording of any version does. */
bool recording_is_at(const char *path);
