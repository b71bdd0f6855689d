/* Turns the tracer's captures into samples: unwinds each, and defines what it refers to. */
#pragma once

#include "sampler/tracer/link.h"
#include "sampler/unwind/unwind.h"

struct assembler;

/* Requests for better captures go to the link. */
struct assembler *assembler_create(struct tracer_link *link, struct record_sink sink);
void assembler_destroy(struct assembler *assembler);

void assembler_add_program(struct assembler *assembler, const struct program *program);
void assembler_end_process(struct assembler *assembler, uint64_t process);
void assembler_end_all(struct assembler *assembler);

/* Lets go of the files that no process maps any more, so that their mounts are not kept busy. Call
 * it often. is_late says that captures are waiting. */
void assembler_release_files(struct assembler *assembler, bool is_late);

/* Delivers the sample, and returns the stack that it found, which is empty if there was none. That
 * is valid until the next call. libunwind's frames are used if the capture has any. */
const struct call_stack *assembler_add_capture(struct assembler *assembler,
                                               const struct delivery *delivery);
