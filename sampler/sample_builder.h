/* Turns raw samples into records: unwinds each stack, and defines what the sample refers to. It
 * does not know where the samples come from. */
#pragma once

#include "sampler/definitions.h"
#include "sampler/unwind/raw_sample.h"
#include "sampler/unwind/unwind.h"

struct sample_builder;

struct sample_builder *sample_builder_create(struct record_sink sink);
void sample_builder_destroy(struct sample_builder *builder);

/* A process must have a program before its first sample. */
struct feedback sample_builder_add_program(struct sample_builder *builder,
                                           const struct program *program);
void sample_builder_end_process(struct sample_builder *builder, uint64_t process);
void sample_builder_end_all(struct sample_builder *builder);

/* As line_saver_save_all. */
void sample_builder_save_all_lines(struct sample_builder *builder);

/* The CPU time that the builder's child processes have taken since the last call. */
uint64_t sample_builder_take_child_cpu_us(struct sample_builder *builder);

/* For stacks that are no thread's. The process must have a program, and not have ended. */
const struct address_space *sample_builder_space(const struct sample_builder *builder,
                                                 uint64_t process);
struct definitions *sample_builder_definitions(const struct sample_builder *builder);

/* Closes the files that no process maps any more, so that their mounts are not kept busy. Call it
 * often. is_late says that samples are waiting. */
void sample_builder_release_files(struct sample_builder *builder, bool is_late);

/* Unwinds a sample of a dead process only for the feedback, which can then improve that very one.
 */
struct feedback sample_builder_try(struct sample_builder *builder, const struct raw_sample *raw);

/* Gives the sample's records to the sink. Returns its stack, which is empty if there was none, and
 * is valid until the next call. The sample's own frames are used if it has any. */
const struct call_stack *sample_builder_add_sample(struct sample_builder *builder,
                                                   const struct raw_sample *raw,
                                                   struct feedback *feedback);
