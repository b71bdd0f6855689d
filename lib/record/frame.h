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

struct frame_outline {
    enum frame_kind kind;
    uint64_t bytes;
    uint64_t content_bytes;
    const char *fault; /* why it is invalid; static */
};

/* Looks at the frame that starts at bytes, without unpacking it. */
struct frame_outline frame_outline(const uint8_t *bytes, size_t length);

/* The first bytes that begin as a frame with content does, or NULL. */
const uint8_t *frame_find(const uint8_t *bytes, size_t length);
