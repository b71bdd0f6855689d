/* Logs what the sampler is doing, step by step, for -v and --log. Each line is written at once, so
 * that the last one before a failure of the machine is there to read. */
#pragma once

#include "lib/record/record.h"

struct sampling_log;

/* Appends to the file at path, or writes to standard error if that is NULL or "-". */
struct sampling_log *sampling_log_create(const char *path, bool every_sample, GError **error);

/* Accepts NULL. */
void sampling_log_destroy(struct sampling_log *log);

void sampling_log_add(struct sampling_log *log, const struct record *record);
void sampling_log_note(struct sampling_log *log, const char *line);
