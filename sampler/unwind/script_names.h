/* Gives names and lines to the frames of a script that were copied. The tracer does so just after
 * the stop, since code can be freed long before the recorder sees the sample. */
#pragma once

#include "sampler/unwind/script_calls.h"

struct script_names {
    GHashTable *codes; /* by identity; a fork's code has the same as its parent's */
    size_t code_bytes;
    GByteArray *checked; /* the latest stack, with the identities that were really read */
    GHashTable *offsets; /* of the texts in the latest result */
    GByteArray *result, *texts;
};

void script_names_init(struct script_names *names);
void script_names_deinit(struct script_names *names);

/* Returns a struct script_calls with its texts, which is valid until the next call. New code is
 * read through the thread, or through the main one if that is gone. */
const GByteArray *script_names_find(struct script_names *names, const struct script_stack *stack,
                                    struct memory memory, struct memory main_thread);

/* The frames of that stack, with the identities that were really read. */
const struct script_frame *script_names_checked_frames(const struct script_names *names);

/* The same for the frames of a virtual machine, which follow the texts. */
const GByteArray *script_names_of_vm(struct script_names *names, const struct vm_stack *stack);
