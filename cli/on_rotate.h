/* The recorder's side of --on-rotate: hands each finished file to the runner, and hears how its
 * command went. Nothing here blocks, but on_rotate_finish. */
#pragma once

#include "cli/on_rotate/runner.h"
#include "cli/progress.h"
#include "lib/record/rotation/store.h"

struct on_rotate;

/* Call it before signals are blocked and privileges are dropped, and before there are threads. */
struct on_rotate *on_rotate_start(const struct on_rotate_options *options, GError **error);

/* The process from which all commands descend. */
pid_t on_rotate_runner(const struct on_rotate *on_rotate);

/* For a store's on_finished. */
bool on_rotate_submit(void *on_rotate, const char *path);

/* Prints the runner's warnings, and releases the files whose commands have ended. */
void on_rotate_poll(struct on_rotate *on_rotate, struct recording_store *store,
                    struct progress *progress);

/* Waits for the remaining commands, and frees it. If none ends for ten seconds, or a signal comes,
 * they go on without the recorder. The store may be NULL if nothing was submitted. */
void on_rotate_finish(struct on_rotate *on_rotate, struct recording_store *store, bool quiet);
