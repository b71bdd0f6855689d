/* The bytes of a recording: what the writer and the reader must agree on. See stopframe-rec(5).
 *
 * A file is a header and then zstd frames, each with its content size and a checksum, and each
 * holding whole records. A record is its type, the length of its fields, and the fields. Types,
 * lengths and numbers are unsigned LEB128; a text ends with a zero byte. Fields missing at the end
 * are zero or empty. A reader skips types and trailing fields that it does not know, so adding
 * either needs no new format version. */
#pragma once

#include "lib/record/fields.h"

/* The header is a skippable zstd frame, so that zstd(1) can unpack a recording. These bytes are
 * followed by the format version, in four bytes with the lowest first. */
#define RECORDING_MAGIC "\x53\x2a\x4d\x18\x10\0\0\0stopframe\0\0\0"

enum {
    RECORDING_VERSION = 2,
    RECORDING_MAGIC_BYTES = sizeof RECORDING_MAGIC - 1,
    RECORDING_HEADER_BYTES = RECORDING_MAGIC_BYTES + 4,
    RECORDING_MAX_FRAME_CONTENT_BYTES = 1 << 20,
    RECORDING_MAX_FRAME_OVERHEAD_BYTES = 1024, /* by which a frame is longer than its content */
    RECORDING_MAX_EXPANSION = 32,
};

/* The most content that the frames in the first file_bytes of a file may hold. This keeps the cost
 * of reading in proportion to the file's size. The writer adds padding to stay within it. */
static inline uint64_t recording_max_content(uint64_t file_bytes)
{
    return RECORDING_MAX_FRAME_CONTENT_BYTES + RECORDING_MAX_EXPANSION * file_bytes;
}

/* Whether the bytes agree with RECORDING_MAGIC as far as they go. */
bool recording_magic_matches(const void *bytes, size_t length);

/* Encoding takes two steps, so that the writer can see between them whether a record fits. The
 * first replaces what is in `fields`, and the second appends the whole record to `content`. */
void record_encode_fields(GByteArray *fields, const struct record *record);
void record_append(GByteArray *content, enum record_type type, const GByteArray *fields);

struct byte_reader {
    const uint8_t *next;
    const uint8_t *end;
};

/* Takes one record from content, which its texts then point into. A record of an unknown type is
 * skipped, and comes back with type 0. */
bool record_decode(struct byte_reader *content, struct record *record, GError **error);
