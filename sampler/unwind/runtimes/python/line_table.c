/* CPython describes the three formats in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
 */
#include "sampler/unwind/runtimes/python/line_table.h"

enum {
    NO_LINE_IN_3_10 = -128,
    /* The kinds of entry since 3.11. Those before the first of these stay on the line. */
    ONE_LINE_FORM = 10,
    NO_COLUMNS_FORM = 13,
    LONG_FORM = 14,
    ENTRY_MARK = 0x80,
};

static void add_range(GArray *ranges, uint32_t end, uint32_t line)
{
    struct line_range *last =
        ranges->len ? &g_array_index(ranges, struct line_range, ranges->len - 1) : NULL;
    if (last && last->line == line)
        last->end = end;
    else
        g_array_append_vals(ranges, &(struct line_range){end, line}, 1);
}

/* Each pair is a length of code and a change of the line. In 3.9 the change comes after that code,
 * and the last line has no end. In 3.10 it comes before. */
static void decode_pairs(GArray *ranges, unsigned minor, const uint8_t *table, size_t bytes,
                         uint32_t line)
{
    uint32_t end = 0;
    for (size_t at = 0; at + 2 <= bytes; at += 2) {
        int change = table[at + 1] - (table[at + 1] > INT8_MAX ? UINT8_MAX + 1 : 0);
        line += minor == 10 && change != NO_LINE_IN_3_10 ? change : 0;
        end += table[at];
        if (table[at])
            add_range(ranges, end, line);
        line += minor == 9 ? change : 0;
    }
    if (minor == 9)
        add_range(ranges, UINT32_MAX, line);
}

/* Six bits a byte, the lowest first, and the sign in the lowest bit of all. */
static uint32_t read_signed(const uint8_t *bytes, size_t length)
{
    uint32_t value = 0;
    for (unsigned index = 0; index < MIN(length, 6); index++) {
        value |= (uint32_t)(bytes[index] & 63) << 6 * index;
        if (!(bytes[index] & 64))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only the first byte of an entry has the mark, so the columns need not be parsed. */
static void decode_entries(GArray *ranges, const uint8_t *table, size_t bytes, uint32_t line)
{
    uint32_t end = 0;
    for (size_t at = 0; at < bytes; at++) {
        unsigned form = table[at] >> 3 & 15;
        if (!(table[at] & ENTRY_MARK))
            continue;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            line += read_signed(table + at + 1, bytes - at - 1);
        else if (form >= ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            line += form - ONE_LINE_FORM;
        end += ((table[at] & 7) + 1) * INSTRUCTION_BYTES;
        add_range(ranges, end, line);
    }
}

GArray *python_decode_lines(unsigned minor, const uint8_t *table, size_t bytes, int32_t first_line)
{
    GArray *ranges = g_array_new(false, false, sizeof(struct line_range));
    if (minor <= 10)
        decode_pairs(ranges, minor, table, bytes, first_line);
    else
        decode_entries(ranges, table, bytes, first_line);
    return ranges;
}
