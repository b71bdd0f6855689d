/* Finds the addresses that A64 code computes from its own. See struct architecture. */
#pragma once

#include "lib/arch/architecture.h"

void aarch64_data_references(struct decoder *decoder, struct memory_range code, GArray *addresses);
void aarch64_resolver_results(struct decoder *decoder, struct memory_range segment, uint64_t start,
                              uint64_t end, GArray *results);
