/* The options that say where binaries and debug files are, and the progress of downloads. */
#pragma once

#include <argp.h>
#include <glib.h>
#include <stdbool.h>

#include "lib/elf/search/file_search.h"

/* Starts zeroed. */
struct file_options {
    struct file_search search; /* complete once the command line has been parsed */
    GPtrArray *sysroots;
    GPtrArray *debug_directories;
    int64_t next_progress_us;
    bool showing_progress;
};

/* A child parser, whose input is a struct file_options. */
extern const struct argp file_options_parser;

void file_options_deinit(struct file_options *options);

/* Adds path to the list. Anything but a directory is misuse of the option. */
void add_directory(const struct argp_state *state, const char *option, GPtrArray *list, char *path);
