#include "lib/record/series.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/figure.h"
#include "lib/base/row_index.h"
#include "lib/record/labels.h"
#include "lib/record/references.h"
#include "lib/record/validator.h"

struct part {
    const char *path;
    uint64_t series, number;
    unsigned rank; /* of the first path of its series */
};

static int compare_parts(const void *left_pointer, const void *right_pointer)
{
    const struct part *left = left_pointer, *right = right_pointer;
    return (left->rank > right->rank) - (left->rank < right->rank)
               ?: (left->number > right->number) - (left->number < right->number);
}

static GArray *sorted_parts(const char *const *paths)
{
    GArray *parts = g_array_new(false, false, sizeof(struct part));
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; paths[index]; index++) {
        struct part part = {paths[index], .rank = index + 1};
        if (paths[1])
            recording_find_series(part.path, &part.series, &part.number);
        if (part.series) {
            part.rank =
                GPOINTER_TO_UINT(g_hash_table_lookup(ranks, (void *)part.series)) ?: part.rank;
            g_hash_table_insert(ranks, (void *)part.series, GUINT_TO_POINTER(part.rank));
        }
        g_array_append_val(parts, part);
    }
    g_array_sort(parts, compare_parts);
    return parts;
}

static void clear_series(void *series)
{
    g_ptr_array_unref(((struct series *)series)->paths);
}

GArray *series_gather(const char *const *paths)
{
    g_autoptr(GArray) parts = sorted_parts(paths);
    GArray *all = g_array_new(false, false, sizeof(struct series));
    g_array_set_clear_func(all, clear_series);
    for (unsigned index = 0; index < parts->len; index++) {
        const struct part *part = &g_array_index(parts, struct part, index);
        if (index == 0 || part->rank != part[-1].rank || part->number != part[-1].number + 1)
            rows_append(all, &(struct series){.paths = g_ptr_array_new()});
        g_ptr_array_add(g_array_index(all, struct series, all->len - 1).paths, (void *)part->path);
    }
    return all;
}

/* A process or a thread. */
struct actor {
    uint64_t number; /* in the whole */
    bool ended;
};

struct cast {
    GArray *actors; /* by their numbers in the part */
    uint64_t count; /* in the whole */
};

struct splicer {
    struct record_sink sink;
    struct validator *validator; /* of the whole: parts that are each valid need not fit together */
    GError *failure;
    GPtrArray *warnings;
    const struct recording_extent *extent; /* of the part being read */
    struct cast processes, threads;
    uint64_t definitions[RECORD_TYPE_LIMIT];
    uint64_t earlier_definitions[RECORD_TYPE_LIMIT];
    bool restating;
    bool has_sequel;
    bool goes_on;
};

/* The survivors are what the next part's first numbers stand for. */
static void drop_ended(struct cast *cast)
{
    struct actor *actors = (void *)cast->actors->data;
    unsigned kept = 1;
    for (unsigned number = 1; number < cast->actors->len; number++)
        if (!actors[number].ended)
            actors[kept++] = actors[number];
    g_array_set_size(cast->actors, kept);
}

static uint64_t renumbered(struct splicer *splicer, const struct record *record,
                           enum record_type type, uint64_t number)
{
    if (is_definition(type))
        return number ? splicer->earlier_definitions[type] + number : 0;
    struct cast *cast = type == RECORD_PROCESS ? &splicer->processes : &splicer->threads;
    if (number == cast->actors->len)
        rows_append(cast->actors, &(struct actor){.number = ++cast->count});
    struct actor *actor = &g_array_index(cast->actors, struct actor, number);
    actor->ended |= record->type == RECORD_PROCESS_END || record->type == RECORD_THREAD_END;
    return actor->number;
}

static void accept_record(void *context, const struct record *original)
{
    struct splicer *splicer = context;
    struct record record = *original;
    for (const struct reference *reference = record_references[record.type]; reference->type;
         reference++) {
        uint64_t *field = reference_field(&record, reference);
        *field = renumbered(splicer, original, reference->type, *field);
    }
    splicer->definitions[record.type]++;
    /* After damage it is not known which threads the next part restates. */
    splicer->goes_on = record.type == RECORD_END && record.end.reason == END_ROTATED &&
                       splicer->has_sequel && splicer->extent->damage.places == 0;
    bool is_news = !splicer->restating || is_definition(record.type) || record.type == RECORD_END;
    splicer->restating &= record.type != RECORD_TICK;
    if (is_news && !splicer->goes_on && !splicer->failure &&
        validator_admit(splicer->validator, &record, &splicer->failure))
        splicer->sink.accept(splicer->sink.context, &record);
}

static char *describe_damage(const char *title, const struct recording_damage *damage)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s is damaged at byte %" PRIu64, title, damage->first_offset);
    if (damage->places > 1)
        g_string_append_printf(text, " and in %u more place%s", damage->places - 1,
                               damage->places > 2 ? "s" : "");
    g_autofree char *size = g_format_size(damage->skipped_bytes);
    g_string_append_printf(text, ": %s; skipped %s", damage->first_fault, size);
    if (damage->lost_us)
        g_string_append_printf(text, ", and %s of time", figure_us(damage->lost_us).text);
    g_string_append(text, !damage->lost_records ? ", and nothing is lost"
                          : damage->lost_us     ? "; reporting the rest, in which stacks that were "
                                                  "first seen there are " LABEL_TRUNCATED
                                                : "; reporting what is intact");
    return g_string_free(text, false);
}

static bool read_file(const char *path, struct record_sink sink, struct recording_extent *extent,
                      GPtrArray *warnings, GError **error)
{
    if (!recording_read(path, sink, extent, error))
        return false;
    if (extent->damage.places > 0)
        g_ptr_array_add(warnings, describe_damage(recording_title(path), &extent->damage));
    return true;
}

static bool read_part(struct splicer *splicer, struct series *series,
                      struct recording_extent *extent, GError **error)
{
    const char *path = series->paths->pdata[series->next++];
    uint64_t earlier_bytes = extent->file_bytes;
    splicer->has_sequel = series->next < series->paths->len;
    splicer->restating = splicer->goes_on;
    splicer->goes_on = false;
    drop_ended(&splicer->processes);
    drop_ended(&splicer->threads);
    memcpy(splicer->earlier_definitions, splicer->definitions, sizeof splicer->definitions);
    if (!read_file(path, (struct record_sink){accept_record, splicer}, extent, splicer->warnings,
                   error))
        return false;
    extent->file_bytes += earlier_bytes;
    return !splicer->failure || fail(error, "%s does not go on from the part before it: %s", path,
                                     splicer->failure->message);
}

bool series_read(struct series *series, struct record_sink sink, struct recording_extent *extent,
                 GPtrArray *warnings, GError **error)
{
    if (series->next + 1 == series->paths->len)
        return read_file(series->paths->pdata[series->next++], sink, extent, warnings, error);
    g_autoptr(GArray) processes = rows_create(sizeof(struct actor));
    g_autoptr(GArray) threads = rows_create(sizeof(struct actor));
    struct splicer splicer = {sink,
                              validator_create(),
                              .warnings = warnings,
                              .extent = extent,
                              .processes.actors = processes,
                              .threads.actors = threads};
    *extent = (struct recording_extent){0};
    bool succeeded;
    do
        succeeded = read_part(&splicer, series, extent, error);
    while (succeeded && splicer.goes_on);
    validator_destroy(splicer.validator);
    g_clear_error(&splicer.failure);
    return succeeded;
}
