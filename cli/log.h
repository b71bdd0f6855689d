/* Tells what the sampler is doing, step by step, for -v and --log. Each line is written at once, so
 * that the last one before a failure of the machine is there to read. */
#pragma once

#include "lib/record/record.h"

struct journal;

/* Appends to the file at path, or writes to standard error if that is NULL or "-". */
struct journal *journal_create(const char *path, bool every_sample, GError **error);

/* Accepts NULL. */
void journal_destroy(struct journal *journal);

void journal_add(struct journal *journal, const struct record *record);
void journal_note(struct journal *journal, const char *line);
