/* Names of output files with %r, %h and %p in them, so that each process of a job has its own. */
#pragma once

#include "sampler.h"

/* The name of a recording when none is given. */
const char *output_name_default(void);

/* Whether a launcher started this stopframe as other than rank 0, which prints the messages for the
 * whole job. */
bool is_later_rank(void);

/* For a command_option's `take`. The place is a const char *. */
void output_name_take(const char *option, const char *pattern, void *place);

/* Whether plain text under this name would be a surprise, though no format goes by it. */
bool promises_other_format(const char *path);

/* Exits on misuse: a name for a recording that is empty, or that promises another kind of file. */
void output_name_check(const char *name);

/* Replaces a pattern, unless it is NULL, by the name for this target. That is never freed. */
bool output_name_fill(const char **name, const struct sampler_options *target, GError **error);

/* The same for a process that is not alive. */
bool output_name_fill_for(const char **name, const struct record_process *process, GError **error);

/* What a shell expands to the files of all ranks, or to all files of their series. NULL unless a
 * launcher started this stopframe and the pattern varies. Free it with g_free. */
char *output_name_wildcard(const char *pattern, bool is_series);
