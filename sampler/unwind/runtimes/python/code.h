/* Reads code objects. Python frees them, and soon puts others at the same addresses. So each frame
 * gets an identity, and a name only from code that still has it. */
#pragma once

#include "sampler/unwind/runtimes/interpreter.h"

/* As in struct interpreter_type. The first takes two system calls for up to 64 functions. */
void python_identify_code(struct memory memory, struct script_stack *stack);
struct script_code *python_read_code(const struct interpreter *python, struct memory memory,
                                     const struct script_frame *frame);
int64_t python_find_offset(const struct interpreter *python, struct memory memory,
                           const struct script_frame *frame);
