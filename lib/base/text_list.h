/* Numbers distinct texts from 0, in the order of their first use, as a file's string table does.
 * Texts are compared by address, so they should be literals or come from one pool. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct text_list {
    GPtrArray *texts; /* not owned */
    GHashTable *numbers;
    uint64_t bytes; /* of all texts */
};

/* It starts with the empty text. */
void text_list_init(struct text_list *list);
void text_list_deinit(struct text_list *list);

uint32_t text_list_add(struct text_list *list, const char *text);
