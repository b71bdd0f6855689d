/* Turns the content of a frame into records. */
#pragma once

#include "lib/record/record.h"

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
};

/* Takes one record off content. Its texts point into content. A record of an unknown type is
 * passed over, and comes back with type 0. */
bool record_decode(struct cursor *content, struct record *record, GError **error);
