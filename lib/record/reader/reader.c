#include "lib/record/reader/reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/record/reader/frame.h"
#include "lib/record/reader/input.h"
#include "lib/record/reader/recovery.h"

enum {
    /* A whole frame can end in a zero byte or two by chance. */
    MIN_ZERO_TAIL_BYTES = 4,
    MAX_PLAUSIBLE_VERSION = 255,
    /* Examining one bad frame can scan the whole window, so the reader gives up after so many. */
    MAX_BAD_FRAMES = 4096,
};

struct reader {
    const char *title;
    struct input input;
    struct recovery *recovery;
    struct recovery_status status;
    struct recording_extent *extent;
    ZSTD_DCtx *decompressor;
    uint8_t *content;
    uint64_t content_bytes; /* of all frames so far */
    unsigned bad_frames;
    bool lacks_header;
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
                 recording_magic_matches(start, sizeof start);
    close(descriptor);
    return found;
}

static void note_damage(struct reader *reader, uint64_t offset, uint64_t bytes, const char *fault)
{
    struct recording_damage *damage = &reader->extent->damage;
    if (damage->places == 0)
        *damage = (struct recording_damage){.first_offset = offset, .first_fault = fault};
    damage->places += !reader->status.follows_damage;
    damage->skipped_bytes += bytes;
    reader->status.follows_damage = true;
}

/* A login script may have printed text before the header, or the header may be overwritten. */
static bool find_header(struct reader *reader, GError **error)
{
    struct input *input = &reader->input;
    if (!input_check_file_type(input, reader->title, error))
        return false;
    const uint8_t *header =
        memmem(input->bytes, input->length, RECORDING_MAGIC, RECORDING_MAGIC_BYTES);
    const uint8_t *next = header ?: frame_find(input->bytes, input->length);
    if (!next)
        return fail(error, "%s is not a stopframe recording", reader->title);
    input_advance(input, next - input->bytes);
    note_damage(reader, 0, input->offset,
                header ? "other data comes before its header" : "it lacks its header");
    reader->lacks_header = !header;
    return true;
}

static bool read_header(struct reader *reader, GError **error)
{
    struct input *input = &reader->input;
    if (input->length == 0)
        return fail(error, "%s is empty", reader->title);
    if (!recording_magic_matches(input->bytes, input->length) && !find_header(reader, error))
        return false;
    if (reader->lacks_header)
        return true;
    if (input->length < RECORDING_HEADER_BYTES)
        return fail(error, "%s ends within its header", reader->title);
    uint32_t version;
    memcpy(&version, input->bytes + RECORDING_MAGIC_BYTES, sizeof version);
    version = GUINT32_FROM_LE(version);
    if (version == 0 || version > MAX_PLAUSIBLE_VERSION)
        note_damage(reader, RECORDING_MAGIC_BYTES, 0, "its format version is overwritten");
    else if (version > RECORDING_VERSION)
        return fail(error,
                    "%s has format version %u and needs a newer stopframe; this one reads %d",
                    reader->title, version, RECORDING_VERSION);
    return input_advance(input, RECORDING_HEADER_BYTES);
}

/* Returns what is wrong with the frame, or NULL. */
static const char *decompress(struct reader *reader, const struct frame_info *frame)
{
    if (reader->content_bytes + frame->content_bytes >
        recording_max_content(reader->input.offset + frame->bytes))
        return "it unpacks to more than the format allows for its size";
    reader->content_bytes += frame->content_bytes;
    size_t result = ZSTD_decompressDCtx(reader->decompressor, reader->content, frame->content_bytes,
                                        reader->input.bytes, frame->bytes);
    if (ZSTD_getErrorCode(result) == ZSTD_error_checksum_wrong)
        return "a frame does not match its checksum";
    return result == frame->content_bytes ? NULL : "a frame cannot be unpacked";
}

static bool deliver(struct reader *reader, const struct frame_info *frame, GError **error)
{
    struct byte_reader content = {reader->content, reader->content + frame->content_bytes};
    uint64_t offset = reader->input.offset;
    input_advance(&reader->input, frame->bytes);
    for (bool first = true; content.next < content.end; first = false) {
        struct record record;
        if (!record_decode(&content, &record, error))
            return false;
        if (first && !recovery_can_use(reader->recovery, &record)) {
            note_damage(reader, offset, frame->bytes, "a frame is out of place");
            return true;
        }
        if (first && !reader->status.follows_damage &&
            recovery_misses_frames(reader->recovery, &record))
            note_damage(reader, offset, 0, "frames are missing");
        if (record.type == 0 || (record.type == RECORD_CHECKPOINT && !first))
            continue;
        if (!recovery_add(reader->recovery, &record, error))
            return false;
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

/* After a power failure a file's last blocks can read as zeros. This consumes such zeros. */
static bool is_cut_off_by_zeros(struct input *input)
{
    size_t written = length_before_zeros(input);
    if (input->length - written < MIN_ZERO_TAIL_BYTES ||
        frame_inspect(input->bytes, written).kind != FRAME_INCOMPLETE)
        return false;
    do
        input_advance(input, input->length);
    while (input->length > 0 && length_before_zeros(input) == 0);
    return input->length == 0;
}

/* Moves to the next magic number of a frame. False at the end of the input. */
static bool find_next_frame(struct reader *reader)
{
    struct input *input = &reader->input;
    if (++reader->bad_frames > MAX_BAD_FRAMES)
        input_advance(input, UINT64_MAX);
    for (input_advance(input, 1); input->length > 0;) {
        const uint8_t *next = frame_find(input->bytes, input->length);
        /* A magic number may lie across the end of the window. */
        size_t searched = input->length - (input->ended ? 0 : FRAME_MAGIC_BYTES);
        input_advance(input, next ? (size_t)(next - input->bytes) : searched);
        if (next)
            return true;
    }
    return false;
}

/* fault is NULL for an incomplete frame. At the end of a file that is a cut, and not damage. */
static void skip_frame(struct reader *reader, const char *fault)
{
    struct input *input = &reader->input;
    uint64_t offset = input->offset;
    bool has_ended = reader->status.saw_end;
    if (is_cut_off_by_zeros(input))
        return;
    if (find_next_frame(reader) || fault || has_ended || reader->status.follows_damage)
        note_damage(reader, offset, input->offset - offset,
                    has_ended ? "other data follows its end" : fault ?: "a frame is malformed");
}

static bool read_frames(struct reader *reader, GError **error)
{
    for (struct input *input = &reader->input; input->length > 0;) {
        uint64_t offset = input->offset;
        struct frame_info frame = frame_inspect(input->bytes, input->length);
        const char *fault = frame.kind == FRAME_CONTENT ? decompress(reader, &frame) : frame.fault;
        if (fault || frame.kind == FRAME_INCOMPLETE) {
            skip_frame(reader, fault);
        } else if (frame.kind == FRAME_SKIPPABLE) {
            input_advance(input, frame.bytes);
        } else if (deliver(reader, &frame, error)) {
            reader->extent->file_bytes = input->offset;
        } else {
            g_prefix_error(error, "%s is damaged at byte %" PRIu64 ": ", reader->title, offset);
            return false;
        }
        if (reader->wants_only_start)
            break;
    }
    return true;
}

static bool read_all(struct reader *reader, GError **error)
{
    const struct recording_damage *damage = &reader->extent->damage;
    if (!read_header(reader, error))
        return false;
    bool succeeded = read_frames(reader, error);
    if (reader->status.saw_start || damage->places == 0)
        return succeeded;
    g_clear_error(error);
    if (reader->lacks_header)
        return fail(error, "%s is not a stopframe recording", reader->title);
    return fail(error, "%s is damaged at byte %" PRIu64 ": %s", reader->title, damage->first_offset,
                damage->first_fault);
}

static bool read_path(const char *path, struct record_sink sink, bool wants_only_start,
                      struct recording_extent *extent, GError **error)
{
    struct reader reader = {recording_title(path), .extent = extent,
                            .wants_only_start = wants_only_start};
    *extent = (struct recording_extent){.file_bytes = RECORDING_HEADER_BYTES};
    if (!input_open(&reader.input, path, reader.title, error))
        return false;
    reader.decompressor = ZSTD_createDCtx();
    reader.recovery = recovery_create(sink, &reader.status);
    reader.content = g_malloc(RECORDING_MAX_FRAME_CONTENT_BYTES);

    bool succeeded = reader.decompressor && read_all(&reader, error);
    int cause = reader.decompressor ? reader.input.read_errno : ENOMEM;
    if (cause) {
        g_clear_error(error);
        failure_set(error, cause, "cannot read %s", reader.title);
    }
    extent->cut_off = !reader.status.saw_end;
    extent->damage.lost_records =
        reader.status.lost_records || (extent->cut_off && reader.status.follows_damage);
    extent->damage.lost_us = reader.status.lost_us;

    g_free(reader.content);
    ZSTD_freeDCtx(reader.decompressor);
    recovery_destroy(reader.recovery);
    input_close(&reader.input);
    return succeeded && !cause;
}

bool recording_read(const char *path, struct record_sink sink, struct recording_extent *extent,
                    GError **error)
{
    return read_path(path, sink, false, extent, error);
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
        read_path(path, (struct record_sink){keep_start, &start}, true, &extent, NULL);
    *series = start.series;
    *part = start.part;
}
