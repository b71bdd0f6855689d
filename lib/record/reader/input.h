/* Buffered input from a file or a pipe, with a window that is large enough for any whole frame. */
#pragma once

#include "lib/record/format.h"

enum {
    INPUT_WINDOW_BYTES = RECORDING_MAX_FRAME_CONTENT_BYTES + RECORDING_MAX_FRAME_OVERHEAD_BYTES
};

struct input {
    const uint8_t *bytes; /* at least INPUT_WINDOW_BYTES of them, or all that remain */
    size_t length;
    uint64_t offset; /* of bytes[0] in the file */
    int read_errno;  /* after a failed read the input seems to end */

    int descriptor;
    uint8_t *buffer;
    bool ended;
};

/* "-" is standard input. Messages call the file by its title. Needs input_close only after
 * success. */
bool input_open(struct input *input, const char *path, const char *title, GError **error);
void input_close(struct input *input);

/* Moves on by any distance. False if the input ends before that. */
bool input_advance(struct input *input, uint64_t distance);

/* At the start of the input: fails if it is a compressed file, an archive or a core file, which
 * may hold a recording but is not one, and says what to do with it. */
bool input_check_file_type(const struct input *input, const char *title, GError **error);
