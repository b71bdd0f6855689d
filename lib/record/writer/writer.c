#include "lib/record/writer/writer.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/record/format.h"
#include "lib/record/writer/output_file.h"

enum {
    COMPRESSION_LEVEL = 6,
    /* A frame is written once it has this much. Its last record cannot take it past the limit. */
    FRAME_TARGET_BYTES = RECORDING_MAX_FRAME_CONTENT_BYTES / 2,
    MAX_RECORD_HEADER_BYTES = 4,
    END_RECORD_BYTES = 3,
};

struct recording_writer {
    char *path;
    struct output_file file;
    ZSTD_CCtx *compressor;
    GByteArray *fields;     /* of the record being encoded */
    GByteArray *checkpoint; /* the fields of the checkpoint that will begin the next frame */
    GByteArray *content;    /* of the next frame */
    uint64_t file_bytes;
    uint64_t content_bytes;
    uint64_t max_bytes;
    struct record_checkpoint position;
    struct record_start start; /* only its numbers are valid */
    bool has_result;           /* a sample or a proper end has been added */
    bool wrote_result;
    bool ends_in_failure;
    bool full;
    GError *failure;
};

static void write_bytes(struct recording_writer *writer, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length && !writer->failure;) {
        ssize_t written = write(writer->file.descriptor, (const char *)bytes + done, length - done);
        if (written < 0) {
            failure_set(&writer->failure, errno, "cannot write %s", writer->path);
            return;
        }
        done += written;
        writer->file_bytes += written;
    }
}

/* The stacks of a deep recursion compress by more than RECORDING_MAX_EXPANSION. */
static void pad_for_content(struct recording_writer *writer, size_t frame_bytes)
{
    uint64_t max_content = recording_max_content(writer->file_bytes + frame_bytes);
    if (writer->content_bytes <= max_content)
        return;
    uint32_t length = (writer->content_bytes - max_content) / RECORDING_MAX_EXPANSION + 1;
    uint32_t header[] = {GUINT32_TO_LE(ZSTD_MAGIC_SKIPPABLE_START), GUINT32_TO_LE(length)};
    g_autofree void *zeros = g_malloc0(length);
    write_bytes(writer, header, sizeof header);
    write_bytes(writer, zeros, length);
}

/* After 1, 2, 4, ... frames a checkpoint repeats part of the start record, in case that is lost. */
static void prepare_checkpoint(struct recording_writer *writer)
{
    struct record record = {RECORD_CHECKPOINT, .checkpoint = writer->position};
    if (__builtin_popcountll(writer->position.frames) == 1) {
        record.checkpoint.unix_time_us = writer->start.unix_time_us;
        record.checkpoint.interval_ns = writer->start.interval_ns;
        record.checkpoint.has_accounts = writer->start.has_accounts;
    }
    record_encode_fields(writer->checkpoint, &record);
}

static void write_frame(struct recording_writer *writer)
{
    GByteArray *content = writer->content;
    size_t capacity = ZSTD_compressBound(content->len);
    g_autofree void *frame = g_malloc(capacity);
    size_t bytes = ZSTD_compress2(writer->compressor, frame, capacity, content->data, content->len);
    if (ZSTD_getErrorCode(bytes) == ZSTD_error_memory_allocation && !writer->failure)
        failure_set(&writer->failure, ENOMEM, "cannot compress %s", writer->path);
    else if (ZSTD_isError(bytes) && !writer->failure)
        failure_set(&writer->failure, 0, "cannot compress %s: %s", writer->path,
                    ZSTD_getErrorName(bytes));
    writer->content_bytes += content->len;
    pad_for_content(writer, bytes);
    write_bytes(writer, frame, bytes);
    g_byte_array_set_size(content, 0);
    prepare_checkpoint(writer);
    if (writer->has_result && !writer->wrote_result && !writer->failure)
        writer->wrote_result = output_file_keep(&writer->file, &writer->failure);
}

static struct recording_writer *create(struct output_file file, const char *title, GError **error)
{
    struct recording_writer *writer = g_new(struct recording_writer, 1);
    *writer = (struct recording_writer){
        .path = g_strdup(title),
        .file = file,
        .compressor = ZSTD_createCCtx(),
        .fields = g_byte_array_new(),
        .checkpoint = g_byte_array_new(),
        .content = g_byte_array_new(),
    };
    if (!writer->compressor) {
        failure_set(error, ENOMEM, "cannot compress %s", title);
        recording_writer_destroy(writer);
        return NULL;
    }
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    uint32_t version = GUINT32_TO_LE(RECORDING_VERSION);
    char header[RECORDING_HEADER_BYTES] = RECORDING_MAGIC;
    memcpy(header + RECORDING_MAGIC_BYTES, &version, sizeof version);
    /* The caller does not ignore SIGXFSZ yet, because a launched command would inherit that. */
    sighandler_t on_size_limit = signal(SIGXFSZ, SIG_IGN);
    write_bytes(writer, header, sizeof header);
    signal(SIGXFSZ, on_size_limit);
    if (!recording_writer_flush(writer, error))
        g_clear_pointer(&writer, recording_writer_destroy);
    return writer;
}

struct recording_writer *recording_writer_create_on(int descriptor, const char *title,
                                                    GError **error)
{
    return create((struct output_file){.descriptor = descriptor}, title, error);
}

struct recording_writer *recording_writer_create(const char *path, GError **error)
{
    struct output_file file;
    if (!output_file_open(&file, path, error))
        return NULL;
    return create(file, g_str_equal(path, "-") ? "standard output" : path, error);
}

struct recording_writer *recording_writer_create_in_memory(GError **error)
{
    int descriptor = memfd_create("recording", MFD_CLOEXEC);
    if (descriptor >= 0)
        return recording_writer_create_on(descriptor, "the recording in memory", error);
    failure_set(error, errno, "cannot keep a recording in memory");
    return NULL;
}

char *recording_writer_readable_path(const struct recording_writer *writer)
{
    return g_strdup_printf("/proc/self/fd/%d", writer->file.descriptor);
}

void recording_writer_destroy(struct recording_writer *writer)
{
    if (!writer)
        return;
    bool is_useless = writer->failure || writer->content_bytes == 0;
    if (!is_useless && !writer->ends_in_failure)
        output_file_keep(&writer->file, NULL);
    output_file_close(&writer->file, is_useless);
    ZSTD_freeCCtx(writer->compressor);
    g_byte_array_unref(writer->fields);
    g_byte_array_unref(writer->checkpoint);
    g_byte_array_unref(writer->content);
    g_clear_error(&writer->failure);
    g_free(writer->path);
    g_free(writer);
}

void recording_writer_limit(struct recording_writer *writer, uint64_t max_bytes)
{
    writer->max_bytes = max_bytes;
}

/* Whether the record in writer->fields fits, and an end record in a frame of its own after it.
 * Padding needs no extra room, since only a frame that compresses very well gets any. */
static bool surely_fits(const struct recording_writer *writer)
{
    size_t content_bytes =
        (writer->content->len ?: MAX_RECORD_HEADER_BYTES + writer->checkpoint->len) +
        MAX_RECORD_HEADER_BYTES + writer->fields->len;
    return writer->file_bytes + ZSTD_compressBound(content_bytes) +
               ZSTD_compressBound(END_RECORD_BYTES) <=
           writer->max_bytes;
}

/* A flush can make room, because the buffered records take less space once they are compressed. */
static bool make_room(struct recording_writer *writer)
{
    if (!writer->max_bytes || surely_fits(writer))
        return true;
    recording_writer_flush(writer, NULL);
    return surely_fits(writer);
}

static void append_record(struct recording_writer *writer, const struct record *record,
                          const GByteArray *fields)
{
    record_append(writer->content, record->type, fields);
    checkpoint_advance(&writer->position, record);
}

bool recording_writer_add(struct recording_writer *writer, const struct record *record)
{
    record_encode_fields(writer->fields, record);
    if (record->type != RECORD_END && (writer->full || !make_room(writer))) {
        writer->full = true;
        return false;
    }
    if (record->type == RECORD_START)
        writer->start = record->start;
    else if (writer->content->len == 0 && writer->position.frames > 0 && record->type != RECORD_END)
        append_record(writer, &(struct record){.type = RECORD_CHECKPOINT}, writer->checkpoint);
    append_record(writer, record, writer->fields);
    writer->ends_in_failure = record->type == RECORD_END && record->end.reason == END_FAILURE;
    writer->has_result |=
        record->type == RECORD_SAMPLE || (record->type == RECORD_END && !writer->ends_in_failure);
    if (writer->content->len >= FRAME_TARGET_BYTES)
        write_frame(writer);
    return true;
}

bool recording_writer_flush(struct recording_writer *writer, GError **error)
{
    if (writer->content->len > 0)
        write_frame(writer);
    if (writer->failure)
        g_propagate_error(error, g_error_copy(writer->failure));
    return !writer->failure;
}

bool recording_writer_wrote_result(const struct recording_writer *writer)
{
    return writer->wrote_result;
}

uint64_t recording_writer_file_bytes(const struct recording_writer *writer)
{
    return writer->file_bytes;
}
