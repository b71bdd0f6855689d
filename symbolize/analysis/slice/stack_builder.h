/* Adds stacks to a finished profile, with frames that stand for no code. */
#pragma once

#include "symbolize/profile/profile.h"

struct stack_builder {
    struct profile *profile;
    GHashTable *locations; /* of labels, by name */
    GArray *slots;
    struct row_index *index;
};

void stack_builder_init(struct stack_builder *builder, struct profile *profile);
void stack_builder_deinit(struct stack_builder *builder);

/* The location whose only frame has this name. */
uint32_t stack_builder_label(struct stack_builder *builder, const char *name);

/* Returns the place for the number of the stack that is made from the stack `source` and the
 * location `label`. It holds 0 until the caller sets it, and is valid until the next call. */
uint32_t *stack_builder_slot(struct stack_builder *builder, uint32_t source, uint32_t label);
