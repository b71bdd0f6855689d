/* Turns a core file into the records that a dump of the live process would have given.
 *
 * Part of sampler/. */
#pragma once

#include <sys/types.h>

#include "lib/elf/search/file_search.h"
#include "lib/record/record.h"

struct core_sampler;

/* The path "-" is standard input. Binaries are looked for as search says, and each of its
 * `binaries` must be one of the core's. Texts for the user are added to warnings, here and later.
 */
struct core_sampler *core_sampler_open(const char *path, const struct file_search *search,
                                       GPtrArray *warnings, GError **error);

/* Accepts NULL. */
void core_sampler_close(struct core_sampler *sampler);

/* The process as it will be recorded. Its texts are the sampler's. */
struct record_process core_sampler_process(const struct core_sampler *sampler);

/* Gives a whole recording to the sink. If it is to last, it gets the lines of its addresses too. */
bool core_sampler_run(struct core_sampler *sampler, struct record_sink sink, bool saves_lines,
                      GError **error);

/* The paths of the binaries that were found elsewhere than the core says. Free it with g_strfreev.
 */
char **core_sampler_moved_binaries(const struct core_sampler *sampler);
