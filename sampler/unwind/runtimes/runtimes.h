/* Puts the unwinder's questions to all the runtimes that it knows. runtime.h describes each. */
#pragma once

#include "sampler/unwind/runtimes/runtime.h"

/* One bit for each runtime. */
typedef unsigned runtime_set;

runtime_set runtimes_in_file(const struct elf_file *file);
runtime_set runtimes_in_memory(const struct loaded_segments *segments);
bool runtimes_switch_stacks(runtime_set set);

/* Leaves the interpreter as it is unless the module holds one. path is NULL for the program. */
void runtimes_find_interpreter(const struct loaded_segments *segments, const char *path,
                               uint64_t module_start, struct interpreter *interpreter);

void runtimes_amend_rule(runtime_set set, struct module *module, uint64_t address, bool in_eh_frame,
                         struct rule *rule);

void runtimes_begin(struct cursor *cursor);
struct left_stack runtimes_find_left_stack(const struct snapshot *snapshot, struct memory memory);
bool runtimes_step(struct cursor *cursor, uint64_t address, enum stack_end *end);
bool runtimes_find_outermost(const struct cursor *cursor);
bool runtimes_find_host(const struct cursor *cursor, struct frame_layout *frame);
bool runtimes_find_lost_caller(const struct cursor *cursor, const struct general_rule *rule,
                               const struct registers *caller);
