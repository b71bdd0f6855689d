/* The files of a series: names them, and removes the oldest. */
#pragma once

#include "lib/record/writer.h"

struct shelf;

/* For "logs/app.rec" the files are like logs/app-20261225T203000Z-000001.rec. They stay in that
 * folder if it is renamed. Unless it is to remove some, it keeps no list of them. */
struct shelf *shelf_open(const char *path, bool removes, GError **error);

/* Accepts NULL. */
void shelf_close(struct shelf *shelf);

/* Starts the next file, with mode 0600. It never takes the name of another. */
struct recording_writer *shelf_add(struct shelf *shelf, GError **error);

/* Removes all but the newest so many of the files added. One that has been moved away is left
 * alone, and so is whatever has taken its name. */
void shelf_prune(struct shelf *shelf, unsigned keep);
