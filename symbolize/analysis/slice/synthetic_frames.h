/* Adds stacks to a finished profile, with frames that stand for no code. */
#pragma once

#include "symbolize/profile/profile.h"

struct grafting {
    struct profile *profile;
    GHashTable *locations; /* of labels, by name */
    GArray *grafts;
    struct row_index *index;
};

void grafting_init(struct grafting *grafting, struct profile *profile);
void grafting_deinit(struct grafting *grafting);

/* The location whose only frame has this name. */
uint32_t graft_label(struct grafting *grafting, const char *name);

/* Where the number of the stack that is made from `source` for `purpose` is kept: 0 until the
 * caller sets it. Good until the next call. */
uint32_t *graft_slot(struct grafting *grafting, uint32_t source, uint32_t purpose);
