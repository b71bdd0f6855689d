/* The options that say where binaries and debug files are, and the progress of downloads. */
#pragma once

#include "cli/command_line.h"
#include "lib/elf/search/file_search.h"

/* Starts zeroed. */
struct file_options {
    struct file_search search;
    int64_t next_progress_us;
    bool showing_progress;
};

void file_options_add(struct file_options *options, struct command_line *line);
void file_options_deinit(struct file_options *options);

/* For a command_option's `take`. It adds to a list of paths that is NULL or ends with NULL. Free
 * the list, but not the paths, with g_free. */
void take_listed_path(const char *option, const char *path, void *list);

/* The same for a path that must be a directory. */
void take_directory(const char *option, const char *path, void *list);
