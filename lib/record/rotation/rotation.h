/* Writes the sampler's stream to one file after another. Each new file begins by restating the live
 * processes and threads, so that it can be read alone. See "Series" in stopframe-rec(5). */
#pragma once

#include "lib/record/writer/writer.h"

struct rotation;

/* The writer is for the first file. The caller owns all writers. */
struct rotation *rotation_create(struct recording_writer *writer);
void rotation_destroy(struct rotation *rotation);

/* False if the file is full. The record was then not written, and can be added to the next file. */
bool rotation_add(struct rotation *rotation, const struct record *record);

/* Continues in another file. False if the restated records alone fill it. */
bool rotation_next_file(struct rotation *rotation, struct recording_writer *writer);
