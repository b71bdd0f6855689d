#include "symbolize/output/exports/pprof_gzip.h"

#include <glib.h>
#include <zlib.h>

enum {
    CHUNK_BYTES = 1 << 16,
    LEVEL = 4,
    WINDOW_BITS_FOR_GZIP = MAX_WBITS + 16,
};

struct gzip_writer {
    FILE *stream;
    z_stream deflater;
    GByteArray *pending;
};

struct gzip_writer *gzip_writer_create(FILE *stream)
{
    struct gzip_writer *writer = g_new0(struct gzip_writer, 1);
    writer->stream = stream;
    writer->pending = g_byte_array_new();
    if (deflateInit2(&writer->deflater, LEVEL, Z_DEFLATED, WINDOW_BITS_FOR_GZIP, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    return writer;
}

static void deflate_pending(struct gzip_writer *writer, int flush)
{
    unsigned char chunk[CHUNK_BYTES];
    writer->deflater.next_in = writer->pending->data;
    writer->deflater.avail_in = writer->pending->len;
    do {
        writer->deflater.next_out = chunk;
        writer->deflater.avail_out = sizeof chunk;
        deflate(&writer->deflater, flush);
        fwrite(chunk, 1, sizeof chunk - writer->deflater.avail_out, writer->stream);
    } while (writer->deflater.avail_out == 0);
    g_byte_array_set_size(writer->pending, 0);
}

void gzip_writer_add(struct gzip_writer *writer, const ProtobufCMessage *message)
{
    size_t offset = writer->pending->len;
    g_byte_array_set_size(writer->pending, offset + protobuf_c_message_get_packed_size(message));
    protobuf_c_message_pack(message, writer->pending->data + offset);
    if (writer->pending->len >= CHUNK_BYTES)
        deflate_pending(writer, Z_NO_FLUSH);
}

void gzip_writer_finish(struct gzip_writer *writer)
{
    deflate_pending(writer, Z_FINISH);
    deflateEnd(&writer->deflater);
    g_byte_array_unref(writer->pending);
    g_free(writer);
}
