#include "lib/record/reader/input.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    BUFFER_BYTES = 2 * INPUT_WINDOW_BYTES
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
