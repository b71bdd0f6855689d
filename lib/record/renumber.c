#include "lib/record/renumber.h"

#include <string.h>

#include "lib/record/format.h"

enum {
    CALLER = RECORD_MAX_REFERENCES - 1
};

struct lexicon {
    struct lexicon_outlet outlet;
    GPtrArray *entries[RECORD_TYPE_LIMIT]; /* since the last RECORD_FORGET */
    uint64_t forgotten[RECORD_TYPE_LIMIT];
    uint64_t file;
    uint64_t written[RECORD_TYPE_LIMIT]; /* to that file */
    GPtrArray *unwritten;
};

struct lexicon *lexicon_create(struct lexicon_outlet outlet)
{
    struct lexicon *lexicon = g_new0(struct lexicon, 1);
    lexicon->outlet = outlet;
    lexicon->unwritten = g_ptr_array_new();
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++)
        lexicon->entries[type] = g_ptr_array_new_with_free_func((GDestroyNotify)entry_release);
    return lexicon;
}

void lexicon_destroy(struct lexicon *lexicon)
{
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++)
        g_ptr_array_unref(lexicon->entries[type]);
    g_ptr_array_unref(lexicon->unwritten);
    g_free(lexicon);
}

static char **text_field(struct record *record, const struct field_layout *field)
{
    return (char **)(void *)((char *)record + field->offset);
}

static struct entry *take(const struct lexicon *lexicon, enum record_type type, uint64_t number)
{
    if (!is_definition(type) || number <= lexicon->forgotten[type])
        return NULL;
    struct entry *entry = lexicon->entries[type]->pdata[number - lexicon->forgotten[type] - 1];
    entry->references++;
    return entry;
}

struct entry *entry_create(const struct lexicon *lexicon, const struct record *record)
{
    struct entry *entry = g_new(struct entry, 1);
    *entry = (struct entry){.references = 1, .record = *record};
    for (const struct field_layout *field = record_layouts[record->type]; field->kind; field++)
        if (field->kind == FIELD_TEXT)
            *text_field(&entry->record, field) = g_strdup(*text_field(&entry->record, field));
    const struct reference *references = record_references[record->type];
    for (unsigned index = 0; references[index].type; index++)
        entry->needs[index] = take(lexicon, references[index].type,
                                   *reference_field(&entry->record, &references[index]));
    if (record->type == RECORD_STACK && record->stack.caller_distance) {
        uint64_t number =
            lexicon->forgotten[RECORD_STACK] + lexicon->entries[RECORD_STACK]->len + 1;
        entry->needs[CALLER] = take(lexicon, RECORD_STACK, number - record->stack.caller_distance);
    }
    return entry;
}

/* The last of the needs takes no recursion, so a deep stack takes none. */
void entry_release(struct entry *entry) // NOLINT(misc-no-recursion)
{
    while (entry && --entry->references == 0) {
        struct entry *caller = entry->needs[CALLER];
        for (unsigned index = 0; index < CALLER; index++)
            entry_release(entry->needs[index]);
        for (const struct field_layout *field = record_layouts[entry->record.type]; field->kind;
             field++)
            if (field->kind == FIELD_TEXT)
                g_free(*text_field(&entry->record, field));
        g_free(entry);
        entry = caller;
    }
}

void lexicon_learn(struct lexicon *lexicon, const struct record *record)
{
    if (record->type != RECORD_FORGET) {
        g_ptr_array_add(lexicon->entries[record->type], entry_create(lexicon, record));
        return;
    }
    for (enum record_type type = 0; type < RECORD_TYPE_LIMIT; type++) {
        lexicon->forgotten[type] += lexicon->entries[type]->len;
        g_ptr_array_set_size(lexicon->entries[type], 0);
    }
}

void lexicon_begin_file(struct lexicon *lexicon)
{
    lexicon->file++;
    memset(lexicon->written, 0, sizeof lexicon->written);
}

static struct entry *first_unwritten_need(const struct lexicon *lexicon, const struct entry *entry)
{
    for (unsigned index = 0; index < RECORD_MAX_REFERENCES; index++)
        if (entry->needs[index] && entry->needs[index]->file != lexicon->file)
            return entry->needs[index];
    return NULL;
}

static bool write_entry(struct lexicon *lexicon, struct entry *entry)
{
    struct record record = entry->record;
    entry->file = lexicon->file;
    entry->number = ++lexicon->written[record.type];
    const struct reference *references = record_references[record.type];
    for (unsigned index = 0; references[index].type; index++)
        if (is_definition(references[index].type))
            *reference_field(&record, &references[index]) =
                entry->needs[index] ? entry->needs[index]->number : 0;
    if (entry->needs[CALLER])
        record.stack.caller_distance = entry->number - entry->needs[CALLER]->number;
    return lexicon->outlet.write(lexicon->outlet.context, record);
}

bool lexicon_write(struct lexicon *lexicon, struct entry *entry)
{
    GPtrArray *unwritten = lexicon->unwritten;
    bool fits = true;
    g_ptr_array_add(unwritten, entry);
    while (unwritten->len > 0) {
        struct entry *need = first_unwritten_need(lexicon, unwritten->pdata[unwritten->len - 1]);
        if (need)
            g_ptr_array_add(unwritten, need);
        else
            fits &= write_entry(lexicon, g_ptr_array_steal_index(unwritten, unwritten->len - 1));
    }
    return fits;
}
