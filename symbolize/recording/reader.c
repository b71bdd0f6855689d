#include "recording_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "symbolize/recording/decoder.h"
#include "symbolize/recording/frame.h"
#include "symbolize/recording/input.h"
#include "symbolize/recording/validator.h"

enum {
    /* A whole frame can end in a zero byte or two by chance. */
    MIN_ZERO_TAIL_BYTES = 4
};

struct reader {
    const char *title;
    struct record_sink sink;
    struct input input;
    struct validator *validator;
    ZSTD_DCtx *decompressor;
    uint8_t *content;
    uint64_t content_bytes; /* of all frames so far */
    uint64_t frame_offset;
    bool wants_only_start;
};

const char *recording_title(const char *path)
{
    return g_str_equal(path, "-") ? "standard input" : path;
}

bool recording_is_at(const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    char start[RECORDING_MAGIC_BYTES];
    bool found = read(descriptor, start, sizeof start) == sizeof start &&
                 memcmp(start, RECORDING_MAGIC, sizeof start) == 0;
    close(descriptor);
    return found;
}

static bool read_header(struct reader *reader, GError **error)
{
    struct input *input = &reader->input;
    if (input->length == 0)
        return fail(error, "%s is empty", reader->title);
    if (memcmp(input->bytes, RECORDING_MAGIC, MIN(input->length, RECORDING_MAGIC_BYTES)) != 0)
        return fail(error, "%s is not a stopframe recording", reader->title);
    if (input->length < RECORDING_HEADER_BYTES)
        return fail(error, "%s ends within its header", reader->title);
    uint32_t version;
    memcpy(&version, input->bytes + RECORDING_MAGIC_BYTES, sizeof version);
    version = GUINT32_FROM_LE(version);
    if (version == 0)
        return fail(error, "%s is damaged at byte %d: there is no format version 0", reader->title,
                    RECORDING_MAGIC_BYTES);
    if (version > RECORDING_VERSION)
        return fail(error,
                    "%s has format version %u and needs a newer stopframe; this one reads %d",
                    reader->title, version, RECORDING_VERSION);
    return input_advance(input, RECORDING_HEADER_BYTES);
}

/* Returns what is wrong with the frame, or NULL. */
static const char *unpack(struct reader *reader, const struct frame_outline *frame)
{
    reader->content_bytes += frame->content_bytes;
    if (reader->content_bytes > recording_content_allowance(reader->input.offset + frame->bytes))
        return "it unpacks to more than the format allows for its size";
    size_t result = ZSTD_decompressDCtx(reader->decompressor, reader->content, frame->content_bytes,
                                        reader->input.bytes, frame->bytes);
    if (ZSTD_getErrorCode(result) == ZSTD_error_checksum_wrong)
        return "a frame does not match its checksum";
    return result == frame->content_bytes ? NULL : "a frame cannot be unpacked";
}

static bool deliver(struct reader *reader, size_t content_bytes, GError **error)
{
    struct cursor content = {reader->content, reader->content + content_bytes};
    while (content.next < content.end) {
        struct record record;
        if (!record_decode(&content, &record, error))
            return false;
        if (record.type == 0)
            continue;
        if (!validator_admit(reader->validator, &record, error))
            return false;
        reader->sink.accept(reader->sink.context, &record);
        if (reader->wants_only_start)
            break;
    }
    return true;
}

static size_t length_before_zeros(const struct input *input)
{
    size_t length = input->length;
    while (length > 0 && input->bytes[length - 1] == 0)
        length--;
    return length;
}

/* After a power cut a file can have its length but not its last blocks. Uses up the input. */
static bool is_cut_off_by_zeros(struct input *input)
{
    size_t written = length_before_zeros(input);
    if (input->length - written < MIN_ZERO_TAIL_BYTES ||
        frame_outline(input->bytes, written).kind != FRAME_INCOMPLETE)
        return false;
    do
        input_advance(input, input->length);
    while (input->length > 0 && length_before_zeros(input) == 0);
    return input->length == 0;
}

static bool read_frames(struct reader *reader, GError **error)
{
    for (struct input *input = &reader->input;;) {
        reader->frame_offset = input->offset;
        struct frame_outline frame = frame_outline(input->bytes, input->length);
        if (frame.kind == FRAME_INCOMPLETE)
            return true;
        const char *fault = frame.kind == FRAME_CONTENT ? unpack(reader, &frame) : frame.fault;
        if (fault)
            return is_cut_off_by_zeros(input) || fail(error, "%s", fault);
        if (!deliver(reader, frame.content_bytes, error))
            return false;
        if (reader->wants_only_start || !input_advance(input, frame.bytes))
            return true;
    }
}

static bool read_all(struct reader *reader, GError **error)
{
    if (!read_header(reader, error))
        return false;
    if (read_frames(reader, error))
        return true;
    g_prefix_error(error, "%s is damaged at byte %" PRIu64 ": ", reader->title,
                   reader->frame_offset);
    return false;
}

static bool read_path(const char *path, struct reader reader, struct recording_extent *extent,
                      GError **error)
{
    reader.title = recording_title(path);
    if (!input_open(&reader.input, path, error))
        return false;
    reader.validator = validator_create();
    reader.decompressor = ZSTD_createDCtx();
    reader.content = g_malloc(RECORDING_MAX_FRAME_CONTENT_BYTES);

    bool succeeded = read_all(&reader, error);
    if (reader.input.read_errno) {
        g_clear_error(error);
        failure_set(error, reader.input.read_errno, "cannot read %s", reader.title);
        succeeded = false;
    }
    *extent = (struct recording_extent){reader.frame_offset, !validator_saw_end(reader.validator)};

    g_free(reader.content);
    ZSTD_freeDCtx(reader.decompressor);
    validator_destroy(reader.validator);
    input_close(&reader.input);
    return succeeded;
}

bool recording_read(const char *path, struct record_sink sink, struct recording_extent *extent,
                    GError **error)
{
    return read_path(path, (struct reader){.sink = sink}, extent, error);
}

static void keep_start(void *start, const struct record *record)
{
    *(struct record_start *)start = record->start;
}

void recording_find_series(const char *path, uint64_t *series, uint64_t *part)
{
    struct record_start start = {0};
    struct recording_extent extent;
    if (!g_str_equal(path, "-") && recording_is_at(path))
        read_path(path, (struct reader){.sink = {keep_start, &start}, .wants_only_start = true},
                  &extent, NULL);
    *series = start.series;
    *part = start.part;
}
