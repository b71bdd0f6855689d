/* What `report`, `diff` and `dump` share of their command lines: which part of a profile to show,
 * where its names come from, and where the result goes. */
#pragma once

#include "cli/file_options.h"
#include "cli/output.h"
#include "slice.h"

struct report_arguments {
    struct report_options report; /* its format is NOT_CHOSEN until --format is given */
    struct file_options files;
    struct slice slice;
    const char *output_path;
    int width; /* -1 to go by the terminal */
    bool full_names;
    bool reads_input;
    GPtrArray *warnings; /* that are still to be printed */
};

/* Sets the defaults. The arguments must not move afterwards. */
void report_arguments_init(struct report_arguments *arguments);
void report_arguments_deinit(struct report_arguments *arguments);

/* Adds the options for files, the slice, -o, --width and --full-names, and parses. */
void report_arguments_parse(struct report_arguments *arguments, struct command_line *line, int argc,
                            char **argv);

/* For a command_option's `take`. The place is a double. */
void take_threshold(const char *option, const char *text, void *share);

/* Exits on misuse: --table with a format other than csv. */
void report_arguments_check_table(const struct report_arguments *arguments,
                                  const char *const *format_names);

/* Adds a recording to an array of texts. Exits on misuse. */
void report_arguments_add_path(struct report_arguments *arguments, GArray *paths, const char *path);

/* As output_open, and says how text should look there. */
bool report_arguments_open(const struct report_arguments *arguments, struct output *output,
                           struct text_style *style, GError **error);

/* Writes the report to the output. */
bool report_arguments_write(struct report_arguments *arguments, const struct profile *profile,
                            GError **error);

void report_arguments_flush_warnings(struct report_arguments *arguments);
