/* Lays out a tree whose nodes are found as they are needed, without recursion. */
#pragma once

#include "symbolize/views/document.h"

struct outline_entry {
    void *item;
    struct row_shape shape;
    unsigned depth; /* 1 at the top */
};

/* The entries that are still to come. Release it with g_array_unref. */
GArray *outline_create(void);

/* Makes these items the next entries, as the children of parent, or of the root for NULL. */
void outline_add_children(GArray *outline, const struct outline_entry *parent, void *const *items,
                          unsigned count);

/* Takes the next entry. False when there is none. */
bool outline_next(GArray *outline, struct outline_entry *entry);
