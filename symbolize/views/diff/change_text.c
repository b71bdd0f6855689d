#include <math.h>

#include "symbolize/analysis/diff/ranking.h"
#include "symbolize/views/diff/change_document.h"
#include "symbolize/views/diff/wording.h"

enum {
    DEFAULT_FUNCTIONS = 10,
    DEFAULT_NOISY_FUNCTIONS = 5,
    DEFAULT_PATHS = 30,
};

static const struct column columns[] = {
    {"CHANGE", COLUMN_SIGNED_TIME, NULL},
    {"NOISE", COLUMN_TIME, NULL},
    {"OLD", COLUMN_TIME, NULL},
    {"NEW", COLUMN_TIME, NULL},
    {"OLD%", COLUMN_FRACTION, NULL},
    {"NEW%", COLUMN_FRACTION, NULL},
    {"FUNCTION", COLUMN_NAME, NULL},
    {"MODULE", COLUMN_DETAIL, NULL},
    {0},
};

static const struct section {
    const char *word; /* from change_word */
    const char *title;
    unsigned limit;
} sections[] = {
    {"grew", "Grew, in self time", DEFAULT_FUNCTIONS},
    {"shrank", "Shrank, in self time", DEFAULT_FUNCTIONS},
    {"noise", "Inside the noise", DEFAULT_NOISY_FUNCTIONS},
};

struct writer {
    const struct comparison *comparison;
    const struct report_options *options;
    struct document *document;
};

static unsigned row_limit(const struct writer *writer, unsigned usual)
{
    return writer->options->limit < 0 ? usual : (unsigned)writer->options->limit;
}

static struct block *add_table(const struct writer *writer, const char *title)
{
    document_add_text(writer->document, BLOCK_TITLE, "%s", title);
    return document_add_table(writer->document, NULL, columns);
}

static void add_row(const struct writer *writer, struct block *table, struct row_shape shape,
                    const struct change *change, const struct compared_function *function)
{
    union cell cells[] = {
        {.change = llround(change_us(change))},
        {llround(change->noise_us)},
        {llround(change->time_us[SIDE_OLD])},
        {llround(change->time_us[SIDE_NEW])},
        {.real = change_share(writer->comparison, change, SIDE_OLD)},
        {.real = change_share(writer->comparison, change, SIDE_NEW)},
        {.text = function->name},
        {.text = function->module},
    };
    table_add_row(table, shape, cells);
}

static void add_omitted(const struct writer *writer, size_t rows)
{
    if (rows)
        document_add_text(writer->document, BLOCK_NOTE, "%s more not shown; see --limit 0.",
                          figure_count(rows).text);
}

static void add_section(const struct writer *writer, const struct section *section,
                        const GArray *ranking)
{
    unsigned limit = row_limit(writer, section->limit) ?: G_MAXUINT, rows = 0;
    double least_us = least_change_us(writer->comparison, writer->options->threshold);
    struct block *table = NULL;
    for (unsigned rank = 0; rank < ranking->len; rank++) {
        const struct compared_function *function =
            compared_function(writer->comparison, g_array_index(ranking, uint32_t, rank));
        const struct change *self = &function->self;
        if (self->time_us[SIDE_OLD] + self->time_us[SIDE_NEW] == 0 ||
            fabs(change_us(self)) < least_us || !g_str_equal(change_word(self), section->word) ||
            ++rows > limit)
            continue;
        table = table ?: add_table(writer, section->title);
        add_row(writer, table, (struct row_shape){0}, self, function);
    }
    add_omitted(writer, rows - MIN(rows, limit));
}

static void add_paths(const struct writer *writer)
{
    const struct comparison *comparison = writer->comparison;
    size_t omitted;
    g_autoptr(GArray) entries =
        outline_changes(comparison, least_change_us(comparison, writer->options->threshold),
                        row_limit(writer, DEFAULT_PATHS), &omitted);
    if (entries->len == 0)
        return;
    struct block *table = add_table(writer, "Call paths that lead to a change, in total time");
    for (unsigned index = 0; index < entries->len; index++) {
        const struct outline_entry *entry = &g_array_index(entries, struct outline_entry, index);
        const struct compared_node *node = entry->item;
        add_row(writer, table, entry->shape, &node->total,
                compared_function(comparison, node->function));
    }
    add_omitted(writer, omitted);
}

static bool some_function_changed(const struct comparison *comparison)
{
    for (uint32_t number = 1; number < comparison->functions->len; number++)
        if (!change_is_noise(&compared_function(comparison, number)->self))
            return true;
    return false;
}

static void add_fact(struct document *document, const char *label, char *text)
{
    document_add_fact(document, label, "%s", text);
    g_free(text);
}

struct document *begin_change_document(const struct comparison *comparison)
{
    struct document *document =
        document_create(llround(compared_node(comparison, 0)->total.time_us[SIDE_NEW]));
    g_autofree char *title = describe_total(comparison);
    document_add_text(document, BLOCK_TITLE, "%s", title);
    add_fact(document, "Old", describe_side(comparison, SIDE_OLD));
    add_fact(document, "New", describe_side(comparison, SIDE_NEW));
    if (*comparison->sides[SIDE_OLD].profile->slice)
        document_add_fact(document, "Slice", "%s", comparison->sides[SIDE_OLD].profile->slice);
    add_fact(document, "Noise", describe_noise(comparison));
    if (!some_function_changed(comparison))
        document_add_fact(document, "Functions", "the self time of none changed beyond its noise");
    for (unsigned index = 0; index < comparison->notes->len; index++)
        document_add_text(document, BLOCK_WARNING, "%s", (char *)comparison->notes->pdata[index]);
    return document;
}

struct document *changes_for_people(const struct comparison *comparison,
                                    const struct report_options *options)
{
    struct writer writer = {comparison, options, begin_change_document(comparison)};
    g_autoptr(GArray) ranking = rank_changed_functions(comparison);
    for (size_t index = 0; index < G_N_ELEMENTS(sections); index++)
        add_section(&writer, &sections[index], ranking);
    add_paths(&writer);
    return writer.document;
}
