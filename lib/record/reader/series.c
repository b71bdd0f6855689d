#include "lib/record/reader/series.h"

#include <inttypes.h>
#include <string.h>

#include "lib/base/compare.h"
#include "lib/base/figure.h"
#include "lib/base/labels.h"
#include "lib/base/row_index.h"
#include "lib/record/fields.h"
#include "lib/record/validator.h"

struct part {
    const char *path;
    uint64_t series, number;
    unsigned order; /* the position of the first path of its series among the paths */
};

static int compare_parts(const void *left_pointer, const void *right_pointer)
{
    const struct part *left = left_pointer, *right = right_pointer;
    return COMPARE(left->order, right->order) ?: COMPARE(left->number, right->number);
}

static GArray *sorted_parts(const char *const *paths)
{
    GArray *parts = g_array_new(false, false, sizeof(struct part));
    g_autoptr(GHashTable) orders = g_hash_table_new(NULL, NULL);
    for (unsigned index = 0; paths[index]; index++) {
        struct part part = {paths[index], .order = index + 1};
        if (paths[1])
            recording_find_series(part.path, &part.series, &part.number);
        if (part.series) {
            part.order =
                GPOINTER_TO_UINT(g_hash_table_lookup(orders, (void *)part.series)) ?: part.order;
            g_hash_table_insert(orders, (void *)part.series, GUINT_TO_POINTER(part.order));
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
        if (index == 0 || part->order != part[-1].order || part->number != part[-1].number + 1)
            rows_append(all, &(struct series){.paths = g_ptr_array_new()});
        g_ptr_array_add(g_array_index(all, struct series, all->len - 1).paths, (void *)part->path);
    }
    return all;
}

/* A process or a thread. */
struct joined_task {
    uint64_t number; /* in the joined recording */
    bool ended;
};

struct task_numbering {
    GArray *tasks;  /* by their numbers in the part */
    uint64_t count; /* in the joined recording */
};

struct series_reader {
    struct record_sink sink;
    struct validator *validator; /* of the joined stream, since valid parts may not fit together */
    GError *failure;
    GPtrArray *warnings;
    const struct recording_extent *extent; /* of the part being read */
    struct task_numbering processes, threads;
    uint64_t definitions[RECORD_TYPE_LIMIT];
    uint64_t earlier_definitions[RECORD_TYPE_LIMIT];
    bool is_restating; /* a later part is before its first tick, and repeats what is known */
    bool has_next_part;
    bool continues; /* the last record ended a part, and the next part will be joined to it */
};

/* The next part numbers the tasks that are still alive from 1, in the same order. */
static void drop_ended(struct task_numbering *numbering)
{
    struct joined_task *tasks = (void *)numbering->tasks->data;
    unsigned kept = 1;
    for (unsigned number = 1; number < numbering->tasks->len; number++)
        if (!tasks[number].ended)
            tasks[kept++] = tasks[number];
    g_array_set_size(numbering->tasks, kept);
}

static uint64_t renumbered(struct series_reader *reader, const struct record *record,
                           enum record_type type, uint64_t number)
{
    if (is_definition(type))
        return number ? reader->earlier_definitions[type] + number : 0;
    struct task_numbering *numbering =
        type == RECORD_PROCESS ? &reader->processes : &reader->threads;
    if (number == numbering->tasks->len)
        rows_append(numbering->tasks, &(struct joined_task){.number = ++numbering->count});
    struct joined_task *task = &g_array_index(numbering->tasks, struct joined_task, number);
    task->ended |= record->type == RECORD_PROCESS_END || record->type == RECORD_THREAD_END;
    return task->number;
}

static void accept_record(void *context, const struct record *original)
{
    struct series_reader *reader = context;
    struct record record = *original;
    for (const struct field_layout *field = record_layouts[record.type]; field->kind; field++) {
        uint64_t *number = field_number(&record, field);
        if (field->refers_to)
            *number = renumbered(reader, original, field->refers_to, *number);
    }
    reader->definitions[record.type]++;
    /* After damage it is not known which threads the next part restates. */
    reader->continues = record.type == RECORD_END && record.end.reason == END_ROTATED &&
                        reader->has_next_part && reader->extent->damage.places == 0;
    bool is_new = !reader->is_restating || is_definition(record.type) || record.type == RECORD_END;
    reader->is_restating &= record.type != RECORD_TICK;
    if (is_new && !reader->continues && !reader->failure &&
        validator_check(reader->validator, &record, &reader->failure))
        reader->sink.accept(reader->sink.context, &record);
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

static bool read_part(struct series_reader *reader, struct series *series,
                      struct recording_extent *extent, GError **error)
{
    const char *path = series->paths->pdata[series->next++];
    uint64_t earlier_bytes = extent->file_bytes;
    reader->has_next_part = series->next < series->paths->len;
    reader->is_restating = reader->continues;
    reader->continues = false;
    drop_ended(&reader->processes);
    drop_ended(&reader->threads);
    memcpy(reader->earlier_definitions, reader->definitions, sizeof reader->definitions);
    if (!read_file(path, (struct record_sink){accept_record, reader}, extent, reader->warnings,
                   error))
        return false;
    extent->file_bytes += earlier_bytes;
    return !reader->failure || fail(error, "%s does not go on from the part before it: %s", path,
                                    reader->failure->message);
}

bool series_read(struct series *series, struct record_sink sink, struct recording_extent *extent,
                 GPtrArray *warnings, GError **error)
{
    if (series->next + 1 == series->paths->len)
        return read_file(series->paths->pdata[series->next++], sink, extent, warnings, error);
    g_autoptr(GArray) processes = rows_create(sizeof(struct joined_task));
    g_autoptr(GArray) threads = rows_create(sizeof(struct joined_task));
    struct series_reader reader = {sink,
                                   validator_create(),
                                   .warnings = warnings,
                                   .extent = extent,
                                   .processes.tasks = processes,
                                   .threads.tasks = threads};
    *extent = (struct recording_extent){0};
    bool succeeded;
    do
        succeeded = read_part(&reader, series, extent, error);
    while (succeeded && reader.continues);
    validator_destroy(reader.validator);
    g_clear_error(&reader.failure);
    return succeeded;
}
