/* The options that say where a result goes and how its text is laid out. */
#pragma once

#include <argp.h>

#include "cli/output.h"

struct output_options {
    const char *path;
    int width; /* -1 to go by the terminal */
    bool full_names;
};

/* A child parser, whose input is a struct output_options. It takes -o and the keys 800 and 801. */
extern const struct argp output_options_parser;

/* As output_open, and says how text should look there. */
bool output_options_open(const struct output_options *options, struct output *output,
                         struct text_style *style, GError **error);

/* Whether plain text under this name would be a surprise, though no format goes by it. */
bool promises_other_format(const char *path);

/* A bad value is misuse of the named option. */
int parse_row_count(const struct argp_state *state, const char *option, const char *text);

/* Exits on misuse: --table with a format other than csv. */
void check_table_option(const struct argp_state *state, const struct report_options *options,
                        const char *const *format_names);

/* The options before any is given. */
struct report_options report_options_default(const struct file_search *search);

enum {
    OPTION_TABLE = 802
};

/* For a parser's default case: takes -m, -n, -t and --table, which each command describes itself.
 */
error_t parse_report_option(int key, char *value, const struct argp_state *state,
                            struct report_options *options);

/* Prints texts as warnings, and empties the list. */
void flush_warnings(GPtrArray *warnings);
