/* The figures of a run, each judged against its yardstick. */
#pragma once

#include "lib/base/failure.h"

/* The ratio is our figure over the yardstick's. */
enum goal {
    FOR_INFORMATION,
    RATIO_AT_MOST,
    RATIO_AT_LEAST,
    TIMES_LESS,     /* the ratio is at most one over the limit */
    WITHIN_PERCENT, /* of the yardstick */
    WITHIN_POINTS,  /* both figures are percentages */
    NO_MORE,        /* than the yardstick, which may be zero */
    FIGURE_UNDER,   /* whatever the yardstick */
};

struct figure {
    const char *work;
    const char *unit;
    double ours;
    const char *yardstick;
    double theirs;
    enum goal goal;
    double limit;
};

struct table;

/* The table is shared with the processes that the caller forks, and lasts until it exits. */
struct table *table_create(void);

/* What is added from now on belongs to this benchmark. */
void table_begin(struct table *table, const char *benchmark);

/* A figure that is not a number misses every goal. */
void table_add(struct table *table, struct figure figure);
void table_add_skip(struct table *table, const char *reason);
void table_add_failure(struct table *table, const char *reason);

/* A line under the table. */
G_GNUC_PRINTF(2, 3) void table_add_note(struct table *table, const char *format, ...);

/* In Markdown, on standard output. */
void table_print(const struct table *table);

/* Whether a goal was missed or a benchmark failed. */
bool table_has_miss(const struct table *table);
