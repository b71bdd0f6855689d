/* The files of a series: names them, and removes the oldest. */
#pragma once

#include "lib/record/writer/writer.h"

struct rotated_files;

/* For "logs/app.rec" the files are like logs/app-20261225T203000Z-000001.rec. They stay in that
 * folder if it is renamed. A list of them is kept only if will_prune is set. */
struct rotated_files *rotated_files_open(const char *path, bool will_prune, GError **error);

/* Accepts NULL. */
void rotated_files_close(struct rotated_files *files);

/* Starts the next file, with mode 0600. It never replaces an existing file. */
struct recording_writer *rotated_files_add(struct rotated_files *files, GError **error);

/* The path of the file that was added last. It is valid until the next is added. */
const char *rotated_files_newest(const struct rotated_files *files);

/* Keeps the file with this path from being removed, or no longer does. */
void rotated_files_spare(struct rotated_files *files, const char *path, bool is_spared);

/* Removes the files that were added, except the newest `keep` and those that are spared. A file
 * that has been moved away is left alone, and so is any other file that has taken its name. */
void rotated_files_prune(struct rotated_files *files, unsigned keep);

/* A pattern for the shell that matches the files of a series. Free it with g_free. */
char *rotated_files_pattern(const char *path);
