/* Writes a stream from the sampler to one file after another, and carries what is alive from each
 * into the next. See "Series" in stopframe-rec(5). */
#pragma once

#include "lib/record/writer.h"

struct carrier;

/* The writer is for the first part. Writers stay the caller's. */
struct carrier *carrier_create(struct recording_writer *writer);
void carrier_destroy(struct carrier *carrier);

/* False if the file is full. It then lacks the record, which can be added again to the next. */
bool carrier_add(struct carrier *carrier, const struct record *record);

/* Goes on in another file. False if that is full already. */
bool carrier_move(struct carrier *carrier, struct recording_writer *writer);
