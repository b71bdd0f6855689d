/* How much time each module has. */
#pragma once

#include "symbolize/views/views.h"

struct module_time {
    const struct profile_module *module; /* NULL for the time that has no code */
    const char *name;
    uint64_t self_us;
    uint64_t total_us;   /* a sample counts once */
    uint64_t unnamed_us; /* the part of self_us in functions without names */
};

/* Of struct module_time: the modules in tree, by falling self time and then total time. */
GArray *module_times(const struct call_tree *tree);
