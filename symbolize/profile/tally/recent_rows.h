/* A small value for each definition of one type since the last RECORD_FORGET. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct recent_rows {
    GArray *values;
    uint64_t forgotten;
};

static inline void recent_rows_init(struct recent_rows *rows)
{
    *rows = (struct recent_rows){.values = g_array_new(false, false, sizeof(uint32_t))};
}

static inline void recent_rows_deinit(struct recent_rows *rows)
{
    g_array_unref(rows->values);
}

static inline void recent_rows_forget(struct recent_rows *rows)
{
    rows->forgotten += rows->values->len;
    g_array_set_size(rows->values, 0);
}

/* The number that the next value added will have. */
static inline uint64_t recent_rows_next(const struct recent_rows *rows)
{
    return rows->forgotten + rows->values->len + 1;
}

static inline void recent_rows_add(struct recent_rows *rows, uint32_t value)
{
    g_array_append_val(rows->values, value);
}

/* 0 for the number 0, and for one that is forgotten. */
static inline uint32_t recent_rows_at(const struct recent_rows *rows, uint64_t number)
{
    return number > rows->forgotten
               ? g_array_index(rows->values, uint32_t, number - rows->forgotten - 1)
               : 0;
}
