/* Finds the files behind recorded modules on this machine. Each file is opened and indexed once,
 * under however many paths it is asked for. */
#pragma once

#include "record.h"
#include "symbolize/names/debug_info.h"

enum {
    BINARIES_MAX_FILES = 4096
};

struct binaries;
struct binary;

/* texts and demangler must outlive it. */
struct binaries *binaries_create(struct text_pool *texts, struct demangler *demangler);
void binaries_destroy(struct binaries *binaries);

/* The module's own file, its debug file or both, or NULL if neither is here. A file with another
 * identity is never used, and sets *differs. The result lives as long as binaries. */
struct binary *binaries_find(struct binaries *binaries, const struct record_module *module,
                             bool *differs);

/* Whether it has stopped opening files. */
bool binaries_are_full(const struct binaries *binaries);

/* The mangled name of the function at address, in the pool, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);

/* NULL if it has none. */
struct debug_info *binary_debug_info(const struct binary *binary);
