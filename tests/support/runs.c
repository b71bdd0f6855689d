#include "tests/support/runs.h"

#include <stdlib.h>
#include <string.h>

enum {
    TICK_US = 10000
};

void add_run_samples(struct synthetic *recording, const char *script)
{
    g_auto(GStrv) steps = g_strsplit(script, " ", -1);
    for (char **step = steps; *step; step++) {
        char *count = strrchr(*step, '=');
        *count++ = 0;
        uint64_t stack = synthetic_stack(recording, *step);
        if (recording->counts[RECORD_SAMPLE] == 0)
            emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, stack});
        for (long left = strtol(count, NULL, 10); left > 0; left--) {
            synthetic_tick(recording, TICK_US);
            emit(recording, RECORD_SAMPLE, .sample = {1, THREAD_RUNNING, stack, TICK_US});
        }
    }
}

void record_run(const char *path, const char *script)
{
    struct synthetic *recording = synthetic_begin(path);
    add_run_samples(recording, script);
    synthetic_end(recording);
}

void record_window(const char *path, const char *script)
{
    struct synthetic *recording = synthetic_begin(path);
    add_run_samples(recording, script);
    emit(recording, RECORD_END, .end = {END_DURATION});
    synthetic_cut(recording);
}

static char *without(const char *text, const char *part)
{
    g_auto(GStrv) pieces = g_strsplit(text, part, -1);
    return scratch_keep(g_strjoinv("", pieces));
}

const char *without_returns(const char *csv)
{
    return without(csv, "\r");
}

const char *csv_field(const char *csv, const char *row, const char *key)
{
    g_auto(GStrv) lines = g_strsplit(without(without_returns(csv), "\""), "\n", -1);
    g_auto(GStrv) keys = g_strsplit(lines[0], ",", -1);
    for (char **line = lines + 1; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ",", -1);
        if (!g_strv_contains((const char *const *)fields, row))
            continue;
        for (unsigned index = 0; keys[index] && fields[index]; index++)
            if (g_str_equal(keys[index], key))
                return scratch_printf("%s", fields[index]);
    }
    fail_test("no %s of %s in:\n%s", key, row, csv);
}

double csv_number(const char *csv, const char *row, const char *key)
{
    return g_ascii_strtod(csv_field(csv, row, key), NULL);
}
