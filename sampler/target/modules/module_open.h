/* Opens the file that a process has mapped. It may have been deleted or replaced, or be in another
 * mount namespace. As a last resort, the file is rebuilt from the memory of the process. */
#pragma once

#include "sampler/target/modules/mapping.h"

/* Returns the module that the entry maps, or NULL. */
struct module *module_open(struct memory memory, const struct code_entry *code);

/* Opens a module's file again, through the mounts of this thread. start and end are where the
 * thread maps it, or 0 if it does not. Returns false unless it finds the same file, unchanged. */
bool module_reopen(struct module *module, pid_t tid, uint64_t start, uint64_t end);
