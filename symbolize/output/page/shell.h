/* Puts a page together from its sources and its data. */
#pragma once

#include "symbolize/output/page/payload.h"
#include "symbolize/views/document.h"

enum page_kind {
    PAGE_PROFILE,
    PAGE_DIFF,
};

/* Adds the table "blocks": what a document says in words. Its tables are left out. */
void page_add_blocks(struct payload *payload, const struct document *document);

void page_write(enum page_kind kind, const struct payload *payload, FILE *stream);
