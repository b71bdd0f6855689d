#include "sampler/core/spool.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <zstd.h>

enum {
    CACHED_BLOCKS = 32,
    LEVEL = 1,
    /* So much of a file system is left free, or a twentieth of a small one. */
    RESERVED_BYTES = 1 << 30,
    RESERVED_PARTS = 20,
};

/* Where a block is stored. A block of zeros has no entry, which reads as one of no bytes. */
struct index_entry {
    uint64_t offset, bytes;
};

struct cached_block {
    uint64_t number;
    uint64_t last_use; /* 0 while it is empty */
    uint8_t bytes[SPOOL_BLOCK_BYTES];
};

struct spool {
    const char *folder;
    int blocks, index;
    uint64_t bytes, stored_bytes, uses;
    ZSTD_CCtx *compressor;
    ZSTD_DCtx *decompressor;
    uint8_t packed[ZSTD_COMPRESSBOUND(SPOOL_BLOCK_BYTES)];
    struct cached_block cache[CACHED_BLOCKS];
};

/* /tmp is often in memory. */
static const char *choose_folder(void)
{
    const char *given = g_getenv("TMPDIR");
    if (given && *given)
        return given;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static int create_unnamed(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "stopframe-XXXXXX", NULL);
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

struct spool *spool_create(GError **error)
{
    struct spool *spool = g_new0(struct spool, 1);
    spool->folder = choose_folder();
    spool->blocks = create_unnamed(spool->folder);
    spool->index = spool->blocks < 0 ? -1 : create_unnamed(spool->folder);
    if (spool->index >= 0) {
        spool->compressor = ZSTD_createCCtx();
        spool->decompressor = ZSTD_createDCtx();
    }
    if (spool->compressor && spool->decompressor)
        return spool;
    failure_set(error, errno, "cannot make a temporary file in %s (see TMPDIR)", spool->folder);
    spool_destroy(spool);
    return NULL;
}

void spool_destroy(struct spool *spool)
{
    if (!spool)
        return;
    if (spool->blocks >= 0)
        close(spool->blocks);
    if (spool->index >= 0)
        close(spool->index);
    ZSTD_freeCCtx(spool->compressor);
    ZSTD_freeDCtx(spool->decompressor);
    g_free(spool);
}

static bool has_room(const struct spool *spool)
{
    struct statvfs system;
    return fstatvfs(spool->blocks, &system) != 0 ||
           (uint64_t)system.f_bavail * system.f_frsize >=
               MIN((uint64_t)system.f_blocks * system.f_frsize / RESERVED_PARTS, RESERVED_BYTES);
}

static bool write_at(int descriptor, const void *buffer, size_t bytes, uint64_t offset)
{
    errno = ENOSPC; /* for a short write */
    return pwrite(descriptor, buffer, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool store(struct spool *spool, const uint8_t *block, size_t bytes, GError **error)
{
    if (!has_room(spool))
        return fail(error,
                    "its temporary copy would fill %s; set TMPDIR to a folder with more room",
                    spool->folder);
    size_t packed = ZSTD_compressCCtx(spool->compressor, spool->packed, sizeof spool->packed, block,
                                      bytes, LEVEL);
    if (ZSTD_isError(packed))
        return fail(error, "cannot compress its temporary copy: %s", ZSTD_getErrorName(packed));
    struct index_entry entry = {spool->stored_bytes, packed};
    if (!write_at(spool->blocks, spool->packed, packed, entry.offset) ||
        !write_at(spool->index, &entry, sizeof entry,
                  spool->bytes / SPOOL_BLOCK_BYTES * sizeof entry))
        return fail_errno(error, "cannot write its temporary copy in %s (see TMPDIR)",
                          spool->folder);
    spool->stored_bytes += packed;
    return true;
}

bool spool_append(struct spool *spool, const uint8_t *block, size_t bytes, GError **error)
{
    bool is_zeros = bytes == 0 || (!*block && memcmp(block, block + 1, bytes - 1) == 0);
    if (!is_zeros && !store(spool, block, bytes, error))
        return false;
    spool->bytes += bytes;
    return true;
}

uint64_t spool_bytes(const struct spool *spool)
{
    return spool->bytes;
}

uint64_t spool_stored_bytes(const struct spool *spool)
{
    return spool->stored_bytes;
}

static bool load(struct spool *spool, uint64_t number, uint8_t *block)
{
    struct index_entry entry = {0};
    if (pread(spool->index, &entry, sizeof entry, (off_t)(number * sizeof entry)) < 0)
        return false;
    if (entry.bytes == 0)
        return memset(block, 0, SPOOL_BLOCK_BYTES);
    ssize_t got = pread(spool->blocks, spool->packed, MIN(entry.bytes, sizeof spool->packed),
                        (off_t)entry.offset);
    return got > 0 && !ZSTD_isError(ZSTD_decompressDCtx(spool->decompressor, block,
                                                        SPOOL_BLOCK_BYTES, spool->packed, got));
}

/* NULL if it cannot be read. */
static const uint8_t *find_block(struct spool *spool, uint64_t number)
{
    struct cached_block *oldest = spool->cache;
    for (struct cached_block *block = spool->cache; block < spool->cache + CACHED_BLOCKS; block++) {
        if (block->last_use && block->number == number) {
            block->last_use = ++spool->uses;
            return block->bytes;
        }
        oldest = block->last_use < oldest->last_use ? block : oldest;
    }
    oldest->number = number;
    oldest->last_use = load(spool, number, oldest->bytes) ? ++spool->uses : 0;
    return oldest->last_use ? oldest->bytes : NULL;
}

size_t spool_read(struct spool *spool, uint64_t offset, void *buffer, size_t bytes)
{
    size_t done = 0;
    bytes = MIN(bytes, spool->bytes - MIN(offset, spool->bytes));
    for (const uint8_t *block;
         done < bytes && (block = find_block(spool, (offset + done) / SPOOL_BLOCK_BYTES));) {
        size_t start = (offset + done) % SPOOL_BLOCK_BYTES;
        size_t part = MIN(bytes - done, SPOOL_BLOCK_BYTES - start);
        memcpy((char *)buffer + done, block + start, part);
        done += part;
    }
    return done;
}
