/* Finds where the zstd frames of a recording begin and end. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    FRAME_MAGIC_BYTES = 4
};

enum frame_kind {
    FRAME_CONTENT,
    FRAME_SKIPPABLE, /* may reach beyond the bytes that were given */
    FRAME_INCOMPLETE,
    FRAME_INVALID,
};

struct frame_info {
    enum frame_kind kind;
    uint64_t bytes;
    uint64_t content_bytes;
    const char *fault; /* why it is invalid; static */
};

/* Examines the frame that starts at bytes, without decompressing it. */
struct frame_info frame_inspect(const uint8_t *bytes, size_t length);

/* The first occurrence of the magic number of a frame with content, or NULL. */
const uint8_t *frame_find(const uint8_t *bytes, size_t length);
