/* The global variables of a live process. */
#pragma once

#include "sampler/target/modules/address_space.h"

/* A mapping of the module that has this address among its variables, or NULL. */
const struct mapping *variables_home(const struct address_space *space, uint64_t address);

/* The variable's symbol, to be freed with g_free, or NULL. Sets *offset as in struct record_object.
 */
char *variables_name(const struct mapping *home, uint64_t address, uint64_t *offset);
