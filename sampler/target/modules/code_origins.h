/* Finds the module behind code that is not mapped from a file of its own. It may be a member of an
 * archive, a module's code that was moved to huge pages, or a module in anonymous memory. */
#pragma once

#include <glib.h>

#include "sampler/target/memory.h"
#include "sampler/target/modules/code_entry.h"

struct origin_search {
    struct memory memory;
    const GArray *lines; /* of struct maps_entry: all the mappings, by address */
    unsigned probes;     /* of the process's memory so far, of which there is a limit */
};

/* code is made from the line with this index. If it belongs to such a module, this rewrites it as a
 * mapping of that, which may cover less than the line, and returns true. Its header_address is 0 if
 * that is the usual one of the file. */
bool find_code_origin(struct origin_search *search, unsigned index, struct code_entry *code);
