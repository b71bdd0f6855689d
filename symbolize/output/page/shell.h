/* Puts a page together from its sources and its data. */
#pragma once

#include "symbolize/output/page/payload.h"

enum page_kind {
    PAGE_PROFILE,
    PAGE_DIFF,
};

void page_write(enum page_kind kind, const struct payload *payload, FILE *stream);
