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

/* For --limit and its like, and for --threshold. A bad value is misuse. */
int parse_row_count(const struct argp_state *state, const char *option, const char *text);
double parse_threshold(const struct argp_state *state, const char *text);

/* Prints texts as warnings, and empties the list. */
void flush_warnings(GPtrArray *warnings);
