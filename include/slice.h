/* Narrows a loaded profile to a part of it, before any view or format sees it.
 *
 * Part of symbolize/analysis/slice/. */
#pragma once

#include "profile_loader.h"

enum grouping {
    GROUP_NONE,
    GROUP_THREAD,
    GROUP_PROCESS,
    /* These two have no ids in their frames, which therefore match between runs. */
    GROUP_THREAD_NAME,
    GROUP_PROCESS_NAME,
    GROUP_LIMIT,
};

/* All zeros is the whole profile. Each list holds texts, or is NULL. A pattern is a whole name or,
 * if nothing has that name, a regular expression to be found in names. */
struct slice {
    GPtrArray *processes; /* ids with commas between them, or patterns: any one must match */
    GPtrArray *threads;
    GPtrArray *focus;       /* patterns: a function on the stack must match one */
    GPtrArray *ignore;      /* and none may match one of these */
    GPtrArray *whole_names; /* those of these two that are never regular expressions */
    uint64_t from_us;       /* both count from the start of each recording */
    uint64_t to_us;         /* 0 for its end */
    enum grouping grouping;
    bool interpreter_frames; /* if not, they are folded away after the filters have seen them, */
    const char *wanted_function; /* except those with this in their names; may be NULL */
};

/* Fails, naming the option, if that leaves no sample; the profile can then only be destroyed. A
 * pattern that merely has no effect adds a text from g_malloc to warnings. */
bool profile_slice(struct profile *profile, const struct slice *slice, GPtrArray *warnings,
                   GError **error);
