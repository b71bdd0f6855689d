/* The bytes of a core file, at any offset. A plain file is read where it lies. A pipe, or a file
 * that is compressed with zstd, is read once and only as far as needed, into a spool. */
#pragma once

#include <stdint.h>

#include "lib/base/failure.h"

struct core_input;

/* The path "-" is standard input. Errors here and below do not name the file. */
struct core_input *core_input_open(const char *path, GError **error);

/* Accepts NULL. */
void core_input_close(struct core_input *input);

/* Returns how many bytes it got. */
size_t core_input_read(struct core_input *input, uint64_t offset, void *buffer, size_t bytes);

/* How many of its first so many bytes it has. */
uint64_t core_input_measure(struct core_input *input, uint64_t bytes);

/* Fails if a read was short for another reason than the end of the data, or damage to them. */
bool core_input_check(const struct core_input *input, GError **error);

/* What zstd has found wrong with the data, which end there; or NULL. */
const char *core_input_damage(const struct core_input *input);

/* When the file was last written; 0 for a pipe, which does not tell. */
uint64_t core_input_unix_ns(const struct core_input *input);
