/* Opens the file that a process has mapped, wherever it can be had. */
#pragma once

#include "sampler/target/modules/catalog.h"

/* The path as the target knows it, or a name in brackets. Free it with g_free. */
char *locator_path(const struct maps_entry *entry);

/* A module that is what the entry maps, or NULL. header_address is where the file's start is. */
struct module *locator_open(pid_t tid, const struct maps_entry *entry, uint64_t header_address);

/* Opens the file of a module again, as the thread sees it. That may map it from start to end, or
 * not at all. False if the very file, unchanged, is not to be had. */
bool locator_reopen(struct module *module, pid_t tid, uint64_t start, uint64_t end);

/* Whether the process still maps a file of that name there. This touches no file system. */
bool mapping_is_there(const struct mapping *mapping, pid_t tid);

/* Fills in the mapping. False if the module cannot be what the entry maps. */
bool locator_place(struct module *module, pid_t tid, const struct maps_entry *entry,
                   struct mapping *mapping);

/* From the best news to the worst. */
enum presence {
    PRESENCE_CONFIRMED,
    PRESENCE_UNKNOWN,
    PRESENCE_CHANGED, /* its path leads to another file, which may or may not be what is mapped */
    PRESENCE_REFUTED, /* something else is there now, or nothing */
};

/* Looks for the module's fingerprint in the memory of the process. Without a build ID, also asks
 * whether the same file is mapped, unchanged. */
enum presence mapping_presence(const struct mapping *mapping, pid_t tid);
