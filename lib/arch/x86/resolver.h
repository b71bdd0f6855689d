/* Finds what the resolver of an indirect function can return, by reading its x86 code. */
#pragma once

#include "lib/arch/decoder.h"

/* As in struct architecture. */
void x86_resolver_results(struct decoder *decoder, struct memory_range segment, uint64_t start,
                          uint64_t end, GArray *results);
