/* One stack, a line for each frame. */
#pragma once

#include "symbolize/analysis/stack_groups.h"
#include "symbolize/views/views.h"

struct stack_line {
    uint32_t location;
    uint32_t frame;
    bool inlined;
};

struct stack_ending {
    const char *key;
    const char *reason; /* NULL for a whole stack */
};

struct stack_listing {
    GArray *lines;  /* innermost first; the caller frees it */
    size_t omitted; /* by --depth */
    const struct stack_ending *ending;
};

struct stack_listing list_stack(const struct view_request *request, uint32_t stack);

/* A table for text alone, with recursion folded. */
void add_stack_text(const struct view_request *request, uint32_t stack);

/* Fails if the first so many groups have more frames than the size of the recordings allows. */
bool stack_frames_fit(const struct view_request *request, const struct stack_groups *groups,
                      unsigned count, GError **error);
