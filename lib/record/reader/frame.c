#include "lib/record/reader/frame.h"

#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/record/format.h"

enum {
    SKIPPABLE_HEADER_BYTES = 8,
    CHECKSUM_FLAG = 1 << 2, /* in the byte after the magic number */
};

static const struct frame_info incomplete = {.kind = FRAME_INCOMPLETE};

static struct frame_info invalid(const char *fault)
{
    return (struct frame_info){.kind = FRAME_INVALID, .fault = fault};
}

static uint32_t little_endian(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

static struct frame_info inspect_content(const uint8_t *bytes, size_t length)
{
    if (!(bytes[FRAME_MAGIC_BYTES] & CHECKSUM_FLAG))
        return invalid("a frame has no checksum");
    uint64_t content_bytes = ZSTD_getFrameContentSize(bytes, length);
    if (content_bytes == ZSTD_CONTENTSIZE_UNKNOWN)
        return invalid("a frame does not state its size");
    if (content_bytes == ZSTD_CONTENTSIZE_ERROR) /* or the header is incomplete; see below */
        content_bytes = 0;
    if (content_bytes > RECORDING_MAX_FRAME_CONTENT_BYTES)
        return invalid("a frame holds more than the format allows");

    size_t longest = content_bytes + RECORDING_MAX_FRAME_OVERHEAD_BYTES;
    size_t frame_bytes = ZSTD_findFrameCompressedSize(bytes, MIN(length, longest));
    if (!ZSTD_isError(frame_bytes))
        return (struct frame_info){FRAME_CONTENT, frame_bytes, content_bytes, NULL};
    if (ZSTD_getErrorCode(frame_bytes) == ZSTD_error_srcSize_wrong && length < longest)
        return incomplete;
    return invalid("a frame is malformed");
}

struct frame_info frame_inspect(const uint8_t *bytes, size_t length)
{
    if (length < SKIPPABLE_HEADER_BYTES) /* no frame is shorter */
        return incomplete;
    uint32_t magic = little_endian(bytes);
    if (magic == ZSTD_MAGICNUMBER)
        return inspect_content(bytes, length);
    if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) != ZSTD_MAGIC_SKIPPABLE_START)
        return invalid("no frame starts there");
    uint64_t payload_bytes = little_endian(bytes + FRAME_MAGIC_BYTES);
    return (struct frame_info){FRAME_SKIPPABLE, SKIPPABLE_HEADER_BYTES + payload_bytes, 0, NULL};
}

const uint8_t *frame_find(const uint8_t *bytes, size_t length)
{
    return memmem(bytes, length, &(uint32_t){GUINT32_TO_LE(ZSTD_MAGICNUMBER)}, FRAME_MAGIC_BYTES);
}
