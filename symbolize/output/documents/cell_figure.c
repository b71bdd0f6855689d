#include "symbolize/output/documents/cell_figure.h"

#include <inttypes.h>
#include <math.h>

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
