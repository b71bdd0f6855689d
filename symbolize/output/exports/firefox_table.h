/* The kinds of table in the Firefox Profiler's format. They number their rows from 0. */
#pragma once

#include "symbolize/output/exports/export.h"
#include "symbolize/output/json_writer.h"

enum firefox_table {
    FIREFOX_SAMPLES,
    FIREFOX_MARKERS,
    FIREFOX_STACKS,
    FIREFOX_FRAMES,
    FIREFOX_FUNCTIONS,
    FIREFOX_RESOURCES,
    FIREFOX_SYMBOLS,
    FIREFOX_TABLE_LIMIT,
};

#define FIREFOX_NULL INT64_MIN

/* A row is an int64_t for each of the columns that firefox_table.c lists. */
GArray *firefox_table_create(enum firefox_table table);

/* Writes it as a member of a thread's object. */
void firefox_table_write(struct json_writer *json, const struct format_request *request,
                         enum firefox_table table, const GArray *rows);
