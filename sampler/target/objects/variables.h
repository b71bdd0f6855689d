/* Names the global variable of a live process that holds a futex. */
#pragma once

#include "sampler/target/modules/address_space.h"

/* A mapping of the code of the module whose data contains the address, or NULL. */
const struct mapping *variables_find_mapping(const struct address_space *space, uint64_t address);

/* The variable's symbol, to be freed with g_free, or NULL. Sets *offset as in struct
 * record_object. */
char *variables_name(const struct mapping *code, uint64_t address, uint64_t *offset);
