/* The executable mappings in the text of a maps file. */
#pragma once

#include <glib.h>

#include "sampler/target/procfs/text.h"

struct code_entry {
    struct maps_entry maps;
    uint64_t header_address; /* where the start of its file, or of the vDSO, is mapped; or 0 */
};

/* An array of struct code_entry, by address and with no overlaps. It cuts the text into lines,
 * which the paths point into. text may be NULL. */
GArray *code_maps_parse(char *text);
