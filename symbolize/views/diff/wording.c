#include "symbolize/views/diff/wording.h"

#include <math.h>

#include "symbolize/views/views.h"

struct figure figure_growth(const struct change *change)
{
    if (change->time_us[SIDE_OLD] <= 0)
        return (struct figure){"new"};
    if (change->time_us[SIDE_NEW] <= 0)
        return (struct figure){"gone"};
    struct figure result;
    double percent = 100 * change_us(change) / change->time_us[SIDE_OLD];
    g_snprintf(result.text, sizeof result.text, "%+.*f%%", fabs(percent) < 999.95, percent);
    return result;
}

struct figure figure_mean(double time_us)
{
    return figure_ns(time_us * 1e3);
}

const char *change_word(const struct change *change)
{
    return change_is_noise(change) ? "noise" : change_us(change) > 0 ? "grew" : "shrank";
}

static char *name_files(const struct profile *profile)
{
    const char *first = profile_recording(profile, 1)->title;
    unsigned others = profile->recordings->len - 2;
    return others ? g_strdup_printf("%s and %u more", first, others) : g_strdup(first);
}

char *name_side(const struct profile *profile, enum side side)
{
    g_autofree char *files = name_files(profile);
    return g_strdup_printf("the %s side (%s)", side == SIDE_OLD ? "old" : "new", files);
}

char *describe_total(const struct comparison *comparison)
{
    const struct change *total = &compared_node(comparison, 0)->total;
    char *text = g_strdup_printf(
        "%s %s from %s to %s (%s%s)", mode_title(comparison->selection.mode),
        change_is_noise(total) ? "went" : change_word(total),
        figure_mean(total->time_us[SIDE_OLD]).text, figure_mean(total->time_us[SIDE_NEW]).text,
        figure_growth(total).text, change_is_noise(total) ? ", inside the noise" : "");
    text[0] = g_ascii_toupper(text[0]);
    return text;
}

char *describe_side(const struct comparison *comparison, enum side side)
{
    const struct compared_side *subject = &comparison->sides[side];
    double least_us = INFINITY, most_us = 0;
    uint64_t samples = 0;
    for (unsigned index = 0; index < subject->runs->len; index++) {
        const struct compared_run *run = compared_run(comparison, side, index);
        least_us = fmin(least_us, run->scale * run->time_us);
        most_us = fmax(most_us, run->scale * run->time_us);
        samples += run->samples;
    }
    g_autofree char *files = name_files(subject->profile);
    GString *text = g_string_new(files);
    if (subject->runs->len > 1)
        g_string_append_printf(text, ", the mean of runs from %s to %s", figure_mean(least_us).text,
                               figure_mean(most_us).text);
    g_string_append_printf(text, ", %s sample%s: %s", figure_count(samples).text,
                           samples == 1 ? "" : "s", subject->command);
    return g_string_free(text, false);
}

char *describe_noise(const struct comparison *comparison)
{
    bool repeated =
        comparison->sides[SIDE_OLD].runs->len > 1 || comparison->sides[SIDE_NEW].runs->len > 1;
    return g_strdup_printf(
        "%s in the total%s", figure_mean(compared_node(comparison, 0)->total.noise_us).text,
        repeated ? ", from sampling and the spread between runs"
                 : ". How much runs differ is assumed; give several a side to measure it");
}
