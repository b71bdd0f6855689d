/* Notes which modules a stack points into, while its thread is still and so keeps them loaded. */
#pragma once

#include "sampler/target/modules/observed_modules.h"
#include "sampler/target/procfs/text.h"
#include "sampler/unwind/runtimes/interpreter.h"

enum {
    MAX_OBSERVED_MODULES = 1024,   /* under one stack */
    MAX_CHECKED_MODULES = 1 << 16, /* the kernel's usual limit on mappings */
};

/* Where the modules of a process are. Start it at zero. */
struct module_check {
    GArray *modules; /* it is replaced and never changed, so a stopper may keep a reference */
    bool switches_stacks;
    bool has_sanitizer;
    struct interpreter interpreter;
    int64_t read_ns, changed_ns;
    bool is_stale;
    /* The process as it was at the last refresh. */
    struct image_layout image;
    uint64_t virtual_bytes;
    int64_t library_kib;
    int64_t reread_ns; /* when to read the mappings once more, or 0 */
};

void module_check_deinit(struct module_check *check);

/* Reads the mappings through one of the threads, if they may have changed. */
void module_check_refresh(struct module_check *check, pid_t tid, struct image_layout image,
                          uint64_t virtual_bytes);

/* For a stack of that time which pointed into a module that was not observed. Tells whether the
 * list has changed since, so that a new stack would do better. */
bool module_check_reconsider(struct module_check *check, pid_t tid, int64_t taken_ns);

/* Has the next refresh read the mappings if a module was found to be gone. */
void module_check_note(struct module_check *check, const struct observed_module *seen,
                       unsigned count);

/* The modules under one stack. Nothing here allocates, or touches a file system but procfs. */
struct module_set {
    const GArray *modules;
    uint64_t signature_mask; /* as in struct snapshot */
    unsigned count;
    uint16_t members[MAX_OBSERVED_MODULES];
    bool has[MAX_CHECKED_MODULES];
};

void module_set_init(struct module_set *set, const GArray *modules, uint64_t signature_mask);

/* Adds each module that one of these words points into, or all where that is quicker. */
void module_set_scan(struct module_set *set, const void *words, size_t bytes, unsigned word_bytes);

/* Reads each member's identity from the target, and returns how many there are. */
unsigned module_set_observe(const struct module_set *set, pid_t tid, struct observed_module *seen);

/* Whether each member is among those observed with an older list of modules. */
bool module_set_was_observed(const struct module_set *set, const struct observed_module *seen,
                             unsigned count);
