/* Writes protocol buffer messages to a stream as one gzip member. A reader takes messages that
 * follow each other as one, with their lists joined, so a large one can be written in parts. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdio.h>

struct gzip_writer;

/* Errors of the stream are left in it. */
struct gzip_writer *gzip_writer_create(FILE *stream);
void gzip_writer_add(struct gzip_writer *writer, const ProtobufCMessage *message);

/* Writes the rest, and frees the writer. */
void gzip_writer_finish(struct gzip_writer *writer);
