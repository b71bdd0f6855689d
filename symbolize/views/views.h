/* What every view is given, and the helpers that it builds its document with. A view is one file
 * that defines a struct view, and one row in catalog.c. */
#pragma once

#include "report_options.h"
#include "symbolize/profile/call_tree.h"
#include "symbolize/views/document.h"

/* How much to show. */
struct pruning {
    unsigned limit; /* rows; 0 for all */
    unsigned depth; /* 0 for all */
    double threshold;
};

struct view_request {
    const struct profile *profile;
    const struct report_options *options;
    const struct selection *selection;
    const struct call_tree *tree; /* by weight */
    struct pruning pruning;
    const char *function; /* or NULL */
    struct document *document;
};

struct view {
    const char *name;
    bool (*build)(const struct view_request *request, GError **error);
    struct pruning pruning; /* the default */
    bool takes_function;
    bool explains_empty; /* its text is shown also when nothing has weight */
    bool counts_waits;   /* whatever mode was asked for */
    bool ignores_mode;   /* so a mode without weight needs no explanation */
};

/* NULL on failure. The document points into profile. */
struct document *view_build(const struct view *view, const struct profile *profile,
                            const struct report_options *options, GError **error);

/* "CPU time" and the like. */
const char *mode_title(enum time_mode mode);

/* Why no sample has any weight, worded as a message. Free it with g_free. */
char *explain_empty(const struct profile *profile, const struct selection *selection);

/* Adds that reason as a warning. */
void add_explanation(const struct view_request *request, enum time_mode mode);

/* Whether a weight is large enough for a row. A weight of 0 never is. */
bool passes_threshold(const struct view_request *request, uint64_t weight_us);

/* Whether a table that has this many rows may have another. */
bool passes_limit(const struct view_request *request, size_t rows);

/* A title that names the total: "WHAT: 1.20 s of CPU time". */
void add_title(const struct view_request *request, const char *what);

/* Adds a table, under a title if there are rows to choose from. */
struct block *add_section(const struct view_request *request, const char *title, size_t candidates,
                          const char *key, const struct column *columns);

/* Says how many rows, if any, were left out of the table above, and how to see them. */
void add_omission(const struct view_request *request, size_t rows, const char *singular);

/* The cells that name a function and say where it is. They are empty where that is not known. */
union cell function_cell(const struct view_request *request, uint32_t function);
union cell module_cell(const struct view_request *request, uint32_t function);
union cell source_cell(const struct view_request *request, uint32_t function);

/* clang-format off */
/* The columns of self and total time, and their cells for any struct with self_us and total_us. */
#define SELF_TOTAL_COLUMNS                                                                         \
    {"SELF", COLUMN_SHARE, "self_share"},                                                          \
    {"TIME", COLUMN_TIME, "self_us"},                                                              \
    {"TOTAL", COLUMN_SHARE, "total_share"},                                                        \
    FIELD(TIME, "total_us")
#define SELF_TOTAL_CELLS(time)                                                                     \
    {(time).self_us}, {(time).self_us}, {(time).total_us}, {(time).total_us}

/* The columns that name a function and say where it is, and their cells. */
#define FUNCTION_COLUMNS                                                                           \
    {"FUNCTION", COLUMN_NAME, "function"},                                                         \
    {"SOURCE", COLUMN_DETAIL, NULL},                                                               \
    FIELD(DETAIL, "file"),                                                                         \
    FIELD(NUMBER, "line"),                                                                         \
    {"MODULE", COLUMN_DETAIL, "module"}
#define FUNCTION_CELLS(request, function)                                                          \
    {.text = profile_function((request)->profile, function)->name},                                \
    source_cell(request, function),                                                                \
    {.text = profile_function((request)->profile, function)->file},                                \
    {profile_function((request)->profile, function)->line},                                        \
    module_cell(request, function)
/* clang-format on */

/* By function, to be freed with g_free: those that the request names, or all if it names none.
 * A whole name wins over a part of one. Fails if the tree has functions and none matches. */
bool *match_functions(const struct view_request *request, GError **error);
