#include "symbolize/output/documents/cells.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "symbolize/views/document.h"

enum {
    BYTES_PER_CELL = 16
};

static const double REAL_STEPS = 1e9; /* further digits would be noise */
static const struct figure NOTHING = {"-"};

double cell_share(union cell cell, uint64_t total_us)
{
    return total_us ? (double)cell.number / total_us : 0;
}

G_GNUC_PRINTF(1, 2) static struct figure figure_printf(const char *format, ...)
{
    struct figure result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

static struct figure signed_time(int64_t change_us)
{
    return figure_printf("%c%s", change_us < 0 ? '-' : '+',
                         figure_ns(fabs((double)change_us) * 1e3).text);
}

static struct figure real_figure(enum column_kind kind, double real)
{
    if (!isfinite(real))
        return NOTHING;
    if (kind == COLUMN_REAL)
        return figure_printf("%.2f", real);
    if (real == 0)
        return NOTHING;
    return kind == COLUMN_FRACTION ? figure_share(real) : figure_printf("%+.1f%%", 100 * real);
}

struct figure cell_figure(enum column_kind kind, union cell cell, uint64_t total_us)
{
    switch (kind) {
    case COLUMN_SHARE:
        return cell.number ? figure_share(cell_share(cell, total_us)) : NOTHING;
    case COLUMN_TIME:
        return cell.number ? figure_us(cell.number) : NOTHING;
    case COLUMN_NUMBER:
        return cell.number ? figure_printf("%" PRIu64, cell.number) : NOTHING;
    case COLUMN_COUNT:
        return figure_count(cell.number);
    case COLUMN_FLAG:
        return figure_printf("%s", cell.number ? "yes" : "");
    case COLUMN_SIGNED_TIME:
        return cell.change ? signed_time(cell.change) : NOTHING;
    default:
        return real_figure(kind, cell.real);
    }
}

uint64_t data_table_bytes(const struct block *table, uint64_t limit_bytes)
{
    uint64_t bytes = 0;
    for (; table; table = table->next_part)
        for (unsigned cell = 0; cell < table->cells->len && bytes <= limit_bytes; cell++) {
            const struct column *column = &table->columns[cell % table->column_count];
            if (column->key)
                bytes += BYTES_PER_CELL +
                         (column_is_text(column)
                              ? strlen(g_array_index(table->cells, union cell, cell).text)
                              : 0);
        }
    return bytes;
}

struct figure data_literal(enum column_kind kind, union cell cell, uint64_t total_us)
{
    if (kind == COLUMN_FLAG)
        return figure_printf("%s", cell.number ? "true" : "false");
    if (kind != COLUMN_SHARE && kind < COLUMN_FRACTION)
        return figure_printf("%" PRId64, cell.change);
    struct figure literal = {""};
    double real = kind == COLUMN_SHARE ? cell_share(cell, total_us) : cell.real;
    if (isfinite(real))
        g_ascii_formatd(literal.text, sizeof literal.text, "%.15g",
                        round(real * REAL_STEPS) / REAL_STEPS);
    return literal;
}
