/* Tells, for an address in HotSpot's interpreter, whether the frame pointer belongs to the
 * method that runs there. The interpreter is a row of codelets, such as one for each bytecode. */
#pragma once

#include "sampler/unwind/runtimes/java/jvm.h"

enum java_stage java_codelet_stage(struct jvm *jvm, uint64_t pc);
