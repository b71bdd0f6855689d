/* Builds the profile a record at a time while sampling goes on, in memory that does not grow with
 * the length of the run. It is the same code that reads recordings for a report.
 *
 * Part of symbolize/profile/. */
#pragma once

#include "profile_loader.h"
#include "sampling_counter.h"

enum {
    WINDOW_MAX_MIB = 64 /* of samples and their stacks; beyond it a window is cut short */
};

struct profile_builder;

/* Keeps the latest span of time, and forgets the samples, threads and processes before it. */
struct profile_builder *profile_builder_create_window(uint64_t span_us);

/* Keeps the CPU time of the whole run, for finding the hottest functions. Of all but the latest few
 * thousand samples that is only a sum for each stack, which a snapshot has as a sample of thread 0.
 */
struct profile_builder *profile_builder_create_cpu_sums(void);

void profile_builder_destroy(struct profile_builder *builder);

/* The stream must be one from the sampler. This reads no file. */
void profile_builder_add(struct profile_builder *builder, const struct record *record);

/* Of the whole run. */
struct sampling_totals profile_builder_totals(const struct profile_builder *builder);

/* What is kept, as if the recording ended now. It lacks holds, pauses and the kernel's counts. Of a
 * window's totals, only the duration, ticks, overhead and CPU time are set, and equal stacks may
 * have several rows.
 *
 * With NULL for search, names are the recorded ones, and no file is read. Otherwise a file may
 * hang, and the result is NULL if its debug info exceeds a report's limits. */
struct profile *profile_builder_snapshot(struct profile_builder *builder,
                                         const struct file_search *search);
