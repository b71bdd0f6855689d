/* Keeps a stream of bytes in unnamed temporary files, so that any part can be read again. Blocks
 * are compressed one by one, and those of zeros are left out. So it takes about as much disk space
 * as the compressed stream would, and a fixed amount of memory. */
#pragma once

#include <stdint.h>

#include "lib/base/failure.h"

enum {
    SPOOL_BLOCK_BYTES = 128 << 10
};

struct spool;

/* The files are in $TMPDIR, or else in /var/tmp or /tmp. */
struct spool *spool_create(GError **error);

/* Accepts NULL. */
void spool_destroy(struct spool *spool);

/* Only the last block may be shorter than SPOOL_BLOCK_BYTES. Fails rather than fill the disk. */
bool spool_append(struct spool *spool, const uint8_t *block, size_t bytes, GError **error);

/* How many bytes have been appended, and how many they take on the disk. */
uint64_t spool_bytes(const struct spool *spool);
uint64_t spool_stored_bytes(const struct spool *spool);

/* Returns how many bytes it got. */
size_t spool_read(struct spool *spool, uint64_t offset, void *buffer, size_t bytes);
