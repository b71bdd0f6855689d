/* Writes a view of a profile in a format. */
#pragma once

#include <stdio.h>

#include "profile_loader.h"

/* Which time a report counts. */
enum time_mode {
    MODE_CPU,
    MODE_WALL,
    MODE_WAIT,
    MODE_LIMIT,
};

/* Which samples a report is about, and what they weigh. */
struct selection {
    enum time_mode mode;
};

struct text_style {
    unsigned columns; /* 0 leaves lines as long as they are */
    bool colour;
    bool unicode;    /* lines may be drawn with more than ASCII */
    bool full_names; /* long names keep their template arguments */
};

#define REPORT_VIEW_DEFAULT (-1)

struct report_options {
    struct selection selection;
    size_t view;   /* an index into report_view_names */
    size_t format; /* an index into report_format_names */
    /* Each of these three may be REPORT_VIEW_DEFAULT. */
    int limit;            /* rows; 0 for all */
    int depth;            /* levels of a tree; 0 for all */
    double threshold;     /* the least share of the time, from 0 to 1, that earns a row */
    const char *function; /* a name or a part of names to keep to, or NULL */
    const char *table;    /* the one to write as csv, or NULL for the main one */
    struct text_style style;
    const struct file_search *search;      /* as the profile was loaded with */
    const char *const *source_directories; /* where moved sources are; ends with NULL */
    bool no_source;                        /* leave source text out of a page */
    bool assembly;                         /* show the instructions of a chosen function */
};

/* Lists that end with NULL. The first of each is the default. */
extern const char *const report_mode_names[];
const char *const *report_view_names(void);
const char *const *report_format_names(void);

/* Whether their view and format heed options->function. */
bool report_takes_function(const struct report_options *options);

/* The format that the longest suffix of path implies, or else the default one. */
size_t report_format_for_path(const char *path);
bool report_path_implies_format(const char *path);

/* Applies the threshold to the profile itself, for a format that shows no view. */
bool report_prepare(struct profile *profile, const struct report_options *options, GError **error);

/* On failure nothing has been written. Errors of the stream are left in it for the caller. What the
 * user should know and the format cannot say is added to warnings, as texts from g_malloc. */
bool report_write(const struct profile *profile, const struct report_options *options, FILE *stream,
                  GPtrArray *warnings, GError **error);
