#include "sampler/core/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "lib/elf/elf_file.h"
#include "sampler/core/spool.h"

enum {
    MAGIC_BYTES = 4,
    /* Data that repeat only at a long distance take more room in a spool than in their file. */
    FREE_SPOOL_BYTES = 1 << 30,
    MAX_SPOOL_GROWTH = 4,
};

struct core_input {
    int descriptor;
    struct stat status;
    GError *failure;
    /* The rest is NULL or 0 for a plain file. */
    struct spool *spool;
    ZSTD_DCtx *decompressor; /* NULL for a pipe that is not compressed */
    const char *damage;
    bool has_ended, is_within_frame;
    uint64_t consumed_bytes;
    ZSTD_inBuffer unread;
    uint8_t chunk[SPOOL_BLOCK_BYTES], block[SPOOL_BLOCK_BYTES];
};

static void note_failure(struct core_input *input, int code)
{
    if (!input->failure)
        g_set_error_literal(&input->failure, FAILURE_DOMAIN, code, failure_cause(code));
}

/* False at the end of the file. */
static bool read_chunk(struct core_input *input)
{
    size_t bytes = 0;
    for (ssize_t got = 1; got > 0 && bytes < MAGIC_BYTES; bytes += MAX(got, 0)) {
        got = TEMP_FAILURE_RETRY(
            read(input->descriptor, input->chunk + bytes, sizeof input->chunk - bytes));
        if (got < 0)
            note_failure(input, errno);
    }
    input->unread = (ZSTD_inBuffer){input->chunk, bytes, 0};
    input->consumed_bytes += bytes;
    return bytes > 0;
}

/* pzstd begins with a frame that is to be skipped. */
static bool is_zstd(const struct core_input *input)
{
    uint32_t magic;
    memcpy(&magic, input->chunk, sizeof magic);
    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

static bool start(struct core_input *input, GError **error)
{
    if (input->descriptor < 0 || fstat(input->descriptor, &input->status) != 0)
        note_failure(input, errno);
    else if (isatty(input->descriptor))
        return fail(error, "it is a terminal");
    else
        read_chunk(input);
    if (!core_input_check(input, error))
        return false;
    if (is_zstd(input) && !(input->decompressor = ZSTD_createDCtx()))
        return fail(error, "%s", failure_cause(ENOMEM));
    return (!input->decompressor && S_ISREG(input->status.st_mode)) ||
           (input->spool = spool_create(error));
}

struct core_input *core_input_open(const char *path, GError **error)
{
    struct core_input *input = g_new0(struct core_input, 1);
    input->descriptor = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                               : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (!start(input, error))
        g_clear_pointer(&input, core_input_close);
    return input;
}

void core_input_close(struct core_input *input)
{
    if (!input)
        return;
    if (input->descriptor >= 0)
        close(input->descriptor);
    g_clear_error(&input->failure);
    spool_destroy(input->spool);
    ZSTD_freeDCtx(input->decompressor);
    g_free(input);
}

/* Moves what it can from the chunk to the block. */
static void convert(struct core_input *input, ZSTD_outBuffer *block)
{
    ZSTD_inBuffer *unread = &input->unread;
    if (input->decompressor) {
        size_t result = ZSTD_decompressStream(input->decompressor, block, unread);
        input->damage = ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
        input->is_within_frame = result != 0;
        if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
            failure_set(&input->failure, 0,
                        "it takes over 128 MiB to unpack; try: zstdcat --long=31 FILE | stopframe "
                        "dump --core -");
        return;
    }
    size_t bytes = MIN(unread->size - unread->pos, block->size - block->pos);
    memcpy(input->block + block->pos, input->chunk + unread->pos, bytes);
    unread->pos += bytes;
    block->pos += bytes;
}

static void spool_block(struct core_input *input)
{
    ZSTD_outBuffer block = {input->block, sizeof input->block, 0};
    while (block.pos < block.size && !input->has_ended) {
        convert(input, &block);
        input->has_ended =
            input->damage || (block.pos < block.size && input->unread.pos == input->unread.size &&
                              !read_chunk(input));
    }
    if (block.pos == 0 && spool_bytes(input->spool) == 0 && input->is_within_frame &&
        !input->damage && !input->failure)
        failure_set(&input->failure, 0, "it is cut short within its first compressed block");
    if (!input->failure && spool_append(input->spool, input->block, block.pos, &input->failure) &&
        spool_stored_bytes(input->spool) >
            FREE_SPOOL_BYTES + MAX_SPOOL_GROWTH * input->consumed_bytes)
        failure_set(&input->failure, 0,
                    "its temporary copy would be far larger than it is; unpack it with zstd -d");
}

/* It reads a little further, since the checksum of the data follows them. */
uint64_t core_input_measure(struct core_input *input, uint64_t bytes)
{
    if (!input->spool)
        return MIN(bytes, (uint64_t)input->status.st_size);
    while (spool_bytes(input->spool) <= bytes && !input->has_ended && !input->failure)
        spool_block(input);
    return MIN(bytes, spool_bytes(input->spool));
}

size_t core_input_read(struct core_input *input, uint64_t offset, void *buffer, size_t bytes)
{
    uint64_t end = offset + bytes < offset ? 0 : core_input_measure(input, offset + bytes);
    if (end <= offset)
        return 0;
    if (input->spool)
        return spool_read(input->spool, offset, buffer, end - offset);
    ssize_t got = TEMP_FAILURE_RETRY(pread(input->descriptor, buffer, end - offset, (off_t)offset));
    if (got < 0)
        note_failure(input, errno);
    return MAX(got, 0);
}

bool core_input_check(const struct core_input *input, GError **error)
{
    return !input->failure || fail(error, "%s", input->failure->message);
}

const char *core_input_damage(const struct core_input *input)
{
    return input->damage;
}

uint64_t core_input_unix_ns(const struct core_input *input)
{
    return S_ISREG(input->status.st_mode) ? modification_unix_ns(&input->status) : 0;
}
