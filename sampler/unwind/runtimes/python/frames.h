/* Finds a thread's PyThreadState, and copies its chain of frames. */
#pragma once

#include "sampler/unwind/runtimes/interpreter.h"

void python_copy_frames(const struct script_thread *thread, struct script_stack *stack);
