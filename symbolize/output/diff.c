/* The steps of a comparison, and the table of its formats. */
#include "diff.h"

#include "symbolize/analysis/diff/common_detail.h"
#include "symbolize/analysis/diff/side_slice.h"
#include "symbolize/output/documents/document_writer.h"
#include "symbolize/output/flame/diff_graph.h"
#include "symbolize/output/page/diff_page.h"
#include "symbolize/profile/limits.h"
#include "symbolize/views/diff/change_document.h"
#include "symbolize/views/diff/gate.h"
#include "symbolize/views/diff/wording.h"
#include "symbolize/views/views.h"

/* Two runs of one program on one machine often differ by nearly this much. */
static const double ASSUMED_SPREAD = 0.1;

struct diff {
    const struct diff_options *options;
    struct comparison *comparison;
    struct gate_verdict verdict;
};

static const struct format {
    const char *name;
    /* One of these two: */
    document_writer *write_document;
    bool (*write_picture)(const struct comparison *comparison, const struct report_options *options,
                          FILE *stream, GError **error);
} formats[] = {
    {"text", .write_document = document_write_text}, {"csv", .write_document = document_write_csv},
    {"json", .write_document = document_write_json}, {"html", .write_picture = write_diff_html},
    {"html", .write_picture = write_diff_html},      {"svg", .write_picture = write_change_graph},
};

const char *const *diff_format_names(void)
{
    static const char *names[G_N_ELEMENTS(formats) + 1];
    for (size_t index = 0; index < G_N_ELEMENTS(formats); index++)
        names[index] = formats[index].name;
    return names;
}

/* One empty side is an answer, as when a lock was removed, unless it has no samples at all. */
static bool check_sides(struct profile *const profiles[SIDE_LIMIT],
                        const struct selection *selection, GError **error)
{
    bool both_empty = profile_weight_us(profiles[SIDE_OLD], selection) == 0 &&
                      profile_weight_us(profiles[SIDE_NEW], selection) == 0;
    for (enum side side = 0; side < SIDE_LIMIT; side++) {
        if (!both_empty && profiles[side]->totals.samples > 0)
            continue;
        g_autofree char *name = name_side(profiles[side], side);
        g_autofree char *reason = explain_empty(profiles[side], selection);
        return fail(error, "nothing to compare in %s: %s", name, reason);
    }
    return true;
}

static struct comparison *compare(struct profile *const profiles[SIDE_LIMIT],
                                  const struct diff_options *options, GPtrArray *warnings,
                                  GError **error)
{
    struct comparison_request request = {
        .profiles = {profiles[SIDE_OLD], profiles[SIDE_NEW]},
        .selection = options->report.selection,
        .assumed_spread = MIN(ASSUMED_SPREAD, options->gated ? options->growth_limit : 1),
        .to_us = options->slice->to_us,
    };
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    level_profiles(profiles, &request.selection, notes);
    if (!slice_sides(profiles, options->slice, warnings, error) ||
        !check_sides(profiles, &request.selection, error))
        return NULL;
    struct comparison *comparison = comparison_create(&request, error);
    if (comparison)
        g_ptr_array_extend_and_steal(comparison->notes, g_steal_pointer(&notes));
    return comparison;
}

struct diff *diff_create(struct profile *old_profile, struct profile *new_profile,
                         const struct diff_options *options, GPtrArray *warnings, GError **error)
{
    struct profile *const profiles[SIDE_LIMIT] = {old_profile, new_profile};
    struct gate gate = {.growth_limit = options->growth_limit};
    for (enum side side = 0; options->slice->focus && side < SIDE_LIMIT; side++)
        gate.hidden_us[side] = time_without_callers_us(profiles[side], &options->report.selection);
    struct diff diff = {options, .comparison = compare(profiles, options, warnings, error)};
    if (!diff.comparison)
        return NULL;
    if (options->gated)
        diff.verdict = gate_judge(&gate, diff.comparison);
    return g_memdup2(&diff, sizeof diff);
}

void diff_destroy(struct diff *diff)
{
    if (!diff)
        return;
    comparison_destroy(diff->comparison);
    g_free(diff->verdict.reason);
    g_free(diff);
}

const struct gate_verdict *diff_verdict(const struct diff *diff)
{
    return &diff->verdict;
}

bool diff_write(const struct diff *diff, FILE *stream, GPtrArray *warnings, GError **error)
{
    const struct report_options *options = &diff->options->report;
    const struct comparison *comparison = diff->comparison;
    const struct format *format = &formats[options->format];
    if (format->write_picture)
        return format->write_picture(comparison, options, stream, error);
    struct document *document = format->write_document == document_write_text
                                    ? changes_for_people(comparison, options)
                                    : changes_for_programs(comparison, options, &diff->verdict);
    struct document_output output = {
        .stream = stream,
        .limit_bytes = limit_output_bytes(comparison->sides[SIDE_OLD].profile) +
                       limit_output_bytes(comparison->sides[SIDE_NEW].profile),
        .style = options->style,
        .table = options->table,
        .warnings = warnings,
    };
    bool succeeded = format->write_document(document, &output, error);
    document_destroy(document);
    return succeeded;
}
