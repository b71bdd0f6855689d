#include "cli/quantity.h"

#include <math.h>
#include <string.h>

#include "cli/command_line.h"

#define SPACES " \t\r\n"

static const double MAX_SECONDS = 366 * 86400.0;
static const double MIN_SHARE = 1e-5;
static const double MIN_BYTES = 1e3;
static const double MAX_BYTES = 1e15;
static const double MIN_HERTZ = 0.01;
static const double MAX_HERTZ = 100000;

struct unit {
    const char *name;
    double factor;
};

static const struct unit seconds[] = {
    {"", 1},   {"us", 1e-6}, {"ms", 1e-3}, {"s", 1},     {"sec", 1},
    {"m", 60}, {"min", 60},  {"h", 3600},  {"d", 86400}, {NULL, 0},
};

static const struct unit hertz[] = {{"", 1}, {"hz", 1}, {"k", 1e3}, {"khz", 1e3}, {NULL, 0}};

static const struct unit bytes[] = {
    {"", 1},         {"b", 1},    {"k", 1e3},      {"kb", 1e3},     {"kib", 0x1p10},
    {"m", 1e6},      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9},      {"gb", 1e9},
    {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12},    {"tib", 0x1p40}, {NULL, 0},
};

static const struct unit percent[] = {{"", 0.01}, {"%", 0.01}, {NULL, 0}};

/* Reads a number and its unit, and the spaces around them. NULL if there is none. */
static const struct unit *read_term(const char **cursor, const struct unit *units, double *value)
{
    const char *text = *cursor + strspn(*cursor, SPACES);
    g_autofree char *digits = g_strndup(text, strspn(text, "0123456789."));
    char *end;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return NULL;
    text += strlen(digits);
    text += strspn(text, SPACES);
    size_t length = 0;
    while (g_ascii_isalpha(text[length]) || text[length] == '%')
        length++;
    *cursor = text + length + strspn(text + length, SPACES);
    for (const struct unit *unit = units; unit->name; unit++) {
        *value = number * unit->factor;
        if (strlen(unit->name) == length && g_ascii_strncasecmp(unit->name, text, length) == 0)
            return unit;
    }
    return NULL;
}

static const char *comma_advice(const char *text)
{
    return strchr(text, ',') ? " (a comma is ambiguous: use a point for decimals)" : "";
}

static double parse_seconds(const char *option, const char *text)
{
    double total = 0, term;
    const char *cursor = text;
    do {
        bool first = cursor == text;
        const struct unit *unit = read_term(&cursor, seconds, &term);
        /* In a sum every term needs its unit: 1h30 could be either. */
        if (!unit || (!*unit->name && (*cursor || !first)))
            command_misuse("%s takes a duration such as 10, 0.5, 30s or 5m, not '%s'%s", option,
                           text, comma_advice(text));
        total += term;
    } while (*cursor);
    return total;
}

int64_t parse_offset_ns(const char *option, const char *text)
{
    double total = parse_seconds(option, text);
    if (total > MAX_SECONDS)
        command_misuse("%s must be at most a year, not '%s'", option, text);
    return llround(total * 1e9);
}

int64_t parse_duration_ns(const char *option, const char *text)
{
    double total = parse_seconds(option, text);
    if (total < 1e-6 || total > MAX_SECONDS)
        command_misuse("%s must be above zero and at most a year, not '%s'", option, text);
    return llround(total * 1e9);
}

void take_duration(const char *option, const char *text, void *duration_ns)
{
    *(int64_t *)duration_ns = parse_duration_ns(option, text);
}

void take_percentage(const char *option, const char *text, void *share)
{
    double value;
    const char *cursor = text;
    if (!read_term(&cursor, percent, &value) || *cursor || value < MIN_SHARE || value > 1)
        command_misuse("%s takes a percentage from %g to 100, not '%s'%s", option, 100 * MIN_SHARE,
                       text, comma_advice(text));
    *(double *)share = value;
}

void take_rate(const char *option, const char *text, void *interval_ns)
{
    double rate;
    const char *cursor = text;
    if (!read_term(&cursor, hertz, &rate) || *cursor)
        command_misuse("%s takes a rate in Hz such as 100 or 1k, not '%s'%s", option, text,
                       comma_advice(text));
    if (rate < MIN_HERTZ || rate > MAX_HERTZ)
        command_misuse("%s must be between %g and %g Hz, not '%s'", option, MIN_HERTZ, MAX_HERTZ,
                       text);
    *(int64_t *)interval_ns = llround(1e9 / rate);
}

void take_size(const char *option, const char *text, void *size_bytes)
{
    double size;
    const char *cursor = text;
    if (!read_term(&cursor, bytes, &size) || *cursor)
        command_misuse("%s takes a size such as 500kB, 10M or 1GiB, not '%s'%s", option, text,
                       comma_advice(text));
    if (size < MIN_BYTES || size > MAX_BYTES)
        command_misuse("%s must be between 1 kB and 1000 TB, not '%s'", option, text);
    *(uint64_t *)size_bytes = llround(size);
}
