#include "lib/base/figure.h"

#include <glib.h>
#include <inttypes.h>

struct figure figure_ns(double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = nanoseconds;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct figure result;
    g_snprintf(result.text, sizeof result.text, "%.*f %s", decimals, value,
               nanoseconds == 0 ? "s" : units[unit]);
    return result;
}

struct figure figure_us(uint64_t microseconds)
{
    return figure_ns(microseconds * 1e3);
}

struct figure figure_count(uint64_t count)
{
    struct figure result = {0};
    char digits[sizeof result.text], *next = result.text;
    int length = g_snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int index = 0; index < length; index++) {
        if (index > 0 && (length - index) % 3 == 0)
            *next++ = ',';
        *next++ = digits[index];
    }
    return result;
}

struct figure figure_share(double share)
{
    struct figure result = {"<0.1%"};
    double percent = share < 1 ? MIN(100 * share, 99.9) : 100 * share;
    if (percent == 0 || percent >= 0.05)
        g_snprintf(result.text, sizeof result.text, "%.1f%%", percent);
    return result;
}
