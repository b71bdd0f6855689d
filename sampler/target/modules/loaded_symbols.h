/* Looks up a 64-bit module's exported symbols in the memory of a process. No file is opened. */
#pragma once

#include "sampler/target/modules/loaded_segments.h"

struct loaded_symbols {
    const struct loaded_segments *segments;
    uint64_t hash_table, symbols, names;
};

/* False if the module has no GNU hash table. */
bool loaded_symbols_open(struct loaded_symbols *table, const struct loaded_segments *segments);

/* Gives the symbol's address in the process and its size, but not its bytes. The address is 0 if
 * the module does not define it. */
struct memory_range loaded_symbols_find(const struct loaded_symbols *table, const char *name);
