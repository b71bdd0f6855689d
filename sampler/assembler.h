/* Turns raw samples into records: unwinds each stack, and defines what the sample refers to. It
 * does not know where the samples come from. */
#pragma once

#include "sampler/unwind/raw_sample.h"
#include "sampler/unwind/unwind.h"

struct assembler;

struct assembler *assembler_create(struct record_sink sink);
void assembler_destroy(struct assembler *assembler);

/* A process must have a program before its first sample. */
struct feedback assembler_add_program(struct assembler *assembler, const struct program *program);
void assembler_end_process(struct assembler *assembler, uint64_t process);
void assembler_end_all(struct assembler *assembler);

/* Closes the files that no process maps any more, so that their mounts are not kept busy. Call it
 * often. is_late says that samples are waiting. */
void assembler_release_files(struct assembler *assembler, bool is_late);

/* Gives the sample's records to the sink. Returns its stack, which is empty if there was none, and
 * is valid until the next call. The sample's own frames are used if it has any. */
const struct call_stack *assembler_add_capture(struct assembler *assembler,
                                               const struct raw_sample *raw,
                                               struct feedback *feedback);
