/* The data in a page: named tables of numbers, and the texts that some of those numbers stand for.
 * scripts/common/payload.js reads it. It is compressed and in base64, so no text can end the
 * element that holds it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct payload;
struct payload_table;

struct payload *payload_create(void);
void payload_destroy(struct payload *payload);

/* columns are names with spaces between them. The payload owns the table. */
struct payload_table *payload_add_table(struct payload *payload, const char *name,
                                        const char *columns);

/* Takes one number for each column. */
#define payload_add_row(table, ...) payload_add_cells(table, (const uint64_t[]){__VA_ARGS__})
void payload_add_cells(struct payload_table *table, const uint64_t *cells);

/* The number that stands for a text, which is made printable. NULL is the empty text. */
uint64_t payload_text(struct payload *payload, const char *text);

/* The same for a text from a profile's pool: however often it comes, it is stored once. */
uint64_t payload_pooled_text(struct payload *payload, const char *text);

/* A number that may be negative, as one that is small if it is near 0. */
static inline uint64_t payload_signed(int64_t number)
{
    return (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
}

void payload_write(const struct payload *payload, FILE *stream);
