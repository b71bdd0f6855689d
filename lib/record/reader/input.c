#include "lib/record/reader/input.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 2 * INPUT_WINDOW_BYTES
};

static const struct archive_type {
    const char *description, *command;
    size_t magic_offset;
    const char *magic;
} archives[] = {
    {"compressed with gzip", "gzip -d", 0, "\037\213"},
    {"compressed with xz", "xz -d", 0, "\3757zXZ"},
    {"compressed with zstd", "zstd -d", 0, "\050\265\057\375"},
    {"compressed with bzip2", "bzip2 -d", 0, "BZh"},
    {"compressed with lz4", "lz4 -d", 0, "\004\042\115\030"},
    {"compressed with lzip", "lzip -d", 0, "LZIP"},
    {"a compressed zip archive", "unzip", 0, "PK\003\004"},
    {"a compressed 7z archive", "7z x", 0, "7z\274\257\047\034"},
    {"a tar archive", "tar -xf", 257, "ustar"},
};

static void refill(struct input *input)
{
    if (input->ended || input->length >= INPUT_WINDOW_BYTES)
        return;
    input->bytes = memmove(input->buffer, input->bytes, input->length);
    while (!input->ended && input->length < BUFFER_BYTES) {
        ssize_t count = TEMP_FAILURE_RETRY(
            read(input->descriptor, input->buffer + input->length, BUFFER_BYTES - input->length));
        input->read_errno = count < 0 ? errno : 0;
        input->ended = count <= 0;
        input->length += MAX(count, 0);
    }
}

bool input_open(struct input *input, const char *path, const char *title, GError **error)
{
    int descriptor = g_str_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                            : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return fail_errno(error, "cannot open %s", title);
    if (isatty(descriptor)) {
        close(descriptor);
        return fail(error, "%s is a terminal, not a recording", title);
    }
    *input = (struct input){.descriptor = descriptor, .buffer = g_malloc(BUFFER_BYTES)};
    input->bytes = input->buffer;
    refill(input);
    return true;
}

void input_close(struct input *input)
{
    close(input->descriptor);
    g_free(input->buffer);
}

bool input_advance(struct input *input, uint64_t distance)
{
    while (distance > 0 && input->length > 0) {
        size_t step = MIN(distance, input->length);
        input->bytes += step;
        input->length -= step;
        input->offset += step;
        distance -= step;
        refill(input);
    }
    return distance == 0;
}

static bool is_core_file(const struct input *input)
{
    return input->length >= sizeof(Elf32_Ehdr) && memcmp(input->bytes, ELFMAG, SELFMAG) == 0 &&
           input->bytes[offsetof(Elf32_Ehdr, e_type)] == ET_CORE;
}

bool input_check_file_type(const struct input *input, const char *title, GError **error)
{
    if (is_core_file(input))
        return fail(error,
                    "%s is not a stopframe recording, but a core file; read it with 'stopframe "
                    "dump --core'",
                    title);
    for (const struct archive_type *type = archives; type < archives + G_N_ELEMENTS(archives);
         type++)
        if (input->length >= type->magic_offset + strlen(type->magic) &&
            memcmp(input->bytes + type->magic_offset, type->magic, strlen(type->magic)) == 0)
            return fail(error,
                        "%s is not a stopframe recording, but is %s; if it holds one, unpack it "
                        "first with '%s'",
                        title, type->description, type->command);
    return true;
}
