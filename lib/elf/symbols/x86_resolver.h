/* Finds what the resolver of an indirect function can return, by reading its x86 code. */
#pragma once

#include "lib/arch/decoder.h"

/* Adds a uint64_t to the array for each constant that the function from start to end returns on
 * some path. segment is the code around it. What it loads from memory is not found. */
void x86_resolver_results(struct decoder *decoder, struct memory_range segment, uint64_t start,
                          uint64_t end, GArray *results);
